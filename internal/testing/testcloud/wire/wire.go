// Package wire is what the test cloud and its provider say to each other, as JSON over HTTP.
package wire

import "github.com/tfbisect/tfbisect/release"

// EnvURL is the environment variable that tells the provider where the cloud is.
const EnvURL = "TESTCLOUD_URL"

// The cloud's paths.
const (
	// PathCall takes a Call and gives a Fault.
	PathCall = "/call"
	// PathHang answers when the cloud closes.
	PathHang = "/hang"
	// PathThing takes a Thing to create (POST), read (GET), update (PUT) or DELETE, and gives the Thing.
	PathThing = "/thing"
)

// Thing is the cloud's one kind of object.
type Thing struct{ Name, Value string }

// Op is an operation of the provider.
type Op string

// Call is an operation that the provider is about to carry out.
type Call struct {
	Op Op
	// Provider is the provider's type, such as "acme-beta".
	Provider string
	Version  release.Version
	// Name, Value and Memo are the thing's attributes: empty where null, unknown or beside the point.
	Name, Value, Memo string
	// StateVersion is the schema version that OpUpgrade starts from.
	StateVersion int
}

// Fault is what goes wrong in an operation. With the zero value, nothing does.
type Fault struct {
	// Error fails the operation with this summary, and Warning adds a warning. Detail goes with both.
	Error, Detail, Warning string
	// Log is what the provider logs first.
	Log string
	// Panic crashes the provider, with Error as the message if that is set.
	Panic bool
	// Hang holds the operation until the core stops the provider, and then fails it.
	Hang bool
	// IgnoreStop makes a Hang last until the provider is killed or the test ends.
	IgnoreStop bool
	// AfterCreate makes OpCreate create the thing first. It is saved in state too, unless the provider dies.
	AfterCreate bool
	// Unsaved makes a creation that fails AfterCreate leave nothing in state, as helm does.
	Unsaved bool
	// Drift is the value that OpRead and OpReadData report, whatever the cloud holds: a permadiff.
	Drift string
	// Replace makes OpPlan force a replacement through "value". Cores ignore that for an attribute that does not
	// change, so it is then forced through "id"; return Drift for OpRead as well to have "value" change.
	Replace bool
	// SensitiveMemo makes OpSchema mark "memo" as sensitive.
	SensitiveMemo bool
	// SchemaVersion is the resource's schema version, for OpSchema. State of any older one can be upgraded.
	SchemaVersion int
}

// The provider's operations.
const (
	OpSchema    Op = "schema" // once in each provider process
	OpConfigure Op = "configure"
	OpValidate  Op = "validate"
	OpUpgrade   Op = "upgrade" // only of state with an older schema version
	OpPlan      Op = "plan"    // not of a destroy
	OpCreate    Op = "create"
	OpRead      Op = "read"
	OpUpdate    Op = "update"
	OpDelete    Op = "delete"
	OpImport    Op = "import"
	OpReadData  Op = "read-data"
)
