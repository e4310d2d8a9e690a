package operation

var Finished = finished
