{{ include "trellis.extension" . }}
