package finding

// Call sums up the requests that one step of a trial made for one operation of an API and one resource type, as far
// as the provider logged them. It holds no value.
type Call struct {
	Step int `json:"step"`
	// Logger names the provider, and the way in which it logs.
	Logger string `json:"logger"`
	// Type starts with "data." for a data source. Without one, the call only says that its logger logged something.
	Type string `json:"type,omitempty"`
	// Operation is the API's name for it, or else its method and its path with * for each id.
	Operation string `json:"operation,omitempty"`
	// Parameters are the names that any of its requests had, sorted. With Unread, the log lacks some.
	Parameters []string `json:"parameters,omitempty"`
	Unread     bool     `json:"unread,omitempty"`
	// Requests counts those that differ, and so no retry or poll. Repeats is how often the most frequent one was sent.
	Requests int `json:"requests,omitempty"`
	Repeats  int `json:"repeats,omitempty"`
	// Last is set if the step made no other call for the type afterwards.
	Last bool `json:"last,omitempty"`
}

// LogID names a trial's debug log to the sandbox that keeps it.
type LogID string

// CallChange is a way in which two releases differ in a call.
type CallChange string

// The ways.
const (
	// OnlyOne is a call that the other release does not make.
	OnlyOne CallChange = "only_one"
	// OtherParameters is a call to which one release gives parameters that the other does not.
	OtherParameters CallChange = "parameters"
	// MoreOften is a call for which one release makes more different requests.
	MoreOften CallChange = "more_often"
	// Repeated is a request that one release sends again and again until its step fails.
	Repeated CallChange = "repeated"
)

// CallDifference is an API call in which the two releases of a boundary differ. It holds no value.
type CallDifference struct {
	Change CallChange `json:"change"`
	// Step counts from 0. ResourceType and Operation are as in a [Call].
	Step         int    `json:"step"`
	ResourceType string `json:"resource_type"`
	Operation    string `json:"operation"`
	// Before and After count the requests of the earlier and the later release. For OtherParameters they are 0.
	Before int `json:"before"`
	After  int `json:"after"`
	// Dropped are the parameters that only the earlier release gives, and Added those that only the later one does.
	Dropped []string `json:"dropped,omitempty"`
	Added   []string `json:"added,omitempty"`
}
