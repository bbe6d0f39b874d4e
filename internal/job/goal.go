package job

// Command names what is to be done. Only [Request.Goal] gives it a meaning.
type Command string

// The commands.
const (
	Bisect      Command = "bisect"
	Sweep       Command = "sweep"
	Check       Command = "check"
	UpgradePath Command = "upgrade-path"
	Run         Command = "run"
	Explain     Command = "explain"
	Versions    Command = "versions"
	Reduce      Command = "reduce"
	// Recheck is no user's: any command that makes a patch may end with it.
	Recheck Command = "recheck"
)

// Planner is a way to choose trials.
type Planner int

// The planners.
const (
	// NoTrials only lists the candidates.
	NoTrials Planner = iota
	OneTrial
	// Culprits finds what is to blame between a selection that should work and one that is in doubt.
	Culprits
	// EveryRelease does so by trying all the candidates of one axis.
	EveryRelease
	// Upgrades finds a safe chain of upgrades.
	Upgrades
	// OnePatch tries a patch in a root that has its answer.
	OnePatch
)

// Goal is what a command wants of its trials.
type Goal struct {
	Planner Planner
	// These say where the two selections come from: an earlier commit and the present, the good and the bad end of one
	// axis, or the present and what init -upgrade gives. Of several, each is tried in turn for what the others leave open.
	Past, Ends, Upgrade bool
	// Oldest turns the moves of Upgrade downward, to the lowest releases that the constraints allow.
	Oldest bool
	// Build has the one move of Upgrade lead from a provider's newest release to a local build.
	Build bool
	// FromEmpty passes over the module's state, which a release older than its writer may be unable to read.
	FromEmpty bool
	// SeesAll is set when the answer tells of every failure that the trials meet.
	SeesAll bool
	// Explains allows trials beyond those that find the gravest failure: to say why it happens, and to find the others.
	Explains bool
	// Resumes keeps a journal.
	Resumes bool
	// Widens is set when the command can be asked to search further than it did.
	Widens bool
	// Forwards is set when it can be asked for the edits that let a new release stay.
	Forwards bool
	// Routine is for a command that runs unattended over many roots, with options that need not fit each of them.
	Routine bool
}

var goals = map[Command]Goal{
	Bisect:      {Planner: Culprits, Past: true, Ends: true, Upgrade: true, Explains: true, Resumes: true, Widens: true, Forwards: true},
	Sweep:       {Planner: EveryRelease, Ends: true, SeesAll: true, Explains: true, Resumes: true},
	Check:       {Planner: Culprits, Upgrade: true, Explains: true, Forwards: true, Routine: true},
	Reduce:      {Planner: Culprits, Ends: true},
	UpgradePath: {Planner: Upgrades},
	Run:         {Planner: OneTrial},
	Explain:     {Planner: OneTrial, Explains: true},
	Versions:    {Planner: NoTrials},
	Recheck:     {Planner: OnePatch, Routine: true},
}

// The goals of a check that is not of newer releases.
var (
	checkOfChange = Goal{Planner: Culprits, Past: true, Explains: true, Forwards: true, Routine: true}
	checkOfBounds = Goal{Planner: Culprits, Upgrade: true, Oldest: true, FromEmpty: true, SeesAll: true, Explains: true, Routine: true}
	checkOfBuild  = Goal{Planner: Culprits, Upgrade: true, Build: true, Explains: true, Routine: true}
)

// Goal is that of the request's command.
func (r *Request) Goal() Goal {
	switch {
	case r.Command != Check:
	case r.Since != "":
		return checkOfChange
	case r.Oldest:
		return checkOfBounds
	case r.Build != "":
		return checkOfBuild
	}
	g := goals[r.Command]
	// A journal could not tell whose function gave its verdicts.
	g.Resumes = g.Resumes && r.Verify == nil
	return g
}

// Searches reports whether the goal is to find what a failure comes from.
func (g Goal) Searches() bool { return g.Past || g.Ends || g.Upgrade }
