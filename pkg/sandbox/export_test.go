package sandbox

// ReadCRDs spares a spec the start of a server.
var ReadCRDs = readCRDs
