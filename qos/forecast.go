package qos

import (
	"errors"
	"slices"
	"strings"

	"github.com/ibkit/ibkit/dump"
	"github.com/ibkit/ibkit/ibmad"
	"github.com/ibkit/ibkit/internal/words"
	"github.com/ibkit/ibkit/smp"
)

// Forecast is what a policy would do on a subnet. [Forecast.String] prints it for an
// operator, and it marshals as JSON.
type Forecast struct {
	// Findings has the worst first. Notes of the kind [Unchecked] say what was assumed.
	Findings []PolicyFinding `json:"findings"`

	// Discarded means that OpenSM would discard the policy. Traffic and paths are then
	// those that OpenSM gives with no policy. But if the only fault is in how the file
	// was saved (CRLF, a byte order mark, no last newline), they are those of the clean
	// file.
	Discarded bool `json:"discarded"`
	// Traffic has the rules in the order in which OpenSM tries them, the default, and the partitions.
	Traffic []Traffic `json:"traffic"`
	// Path is the answer to [WithQuery], or nil if there is none.
	Path *Path `json:"path"`

	checker *checker
}

// OK reports whether all findings are only notes.
func (f *Forecast) OK() bool {
	return !slices.ContainsFunc(f.Findings, func(f PolicyFinding) bool { return f.Severity != Note })
}

// PolicyOption tells [CheckPolicy] something about the subnet, or asks it for a path.
type PolicyOption func(*checker)

// WithPartitions gives the partitions.conf that OpenSM would run with, and the warnings
// from reading it, which become findings.
func WithPartitions(conf *dump.PartitionConf, warnings ...*dump.Error) PolicyOption {
	return func(c *checker) { c.partitionConf, c.partitionWarnings = conf, warnings }
}

// WithPKeys gives the P_Key tables that the ports have. They stand in for [WithPartitions],
// but tell neither the names of the partitions nor their SLs.
func WithPKeys(tables smp.PKeyTables) PolicyOption { return func(c *checker) { c.pkeyTables = tables } }

// WithState gives the QoS tables that the ports have.
func WithState(state *State) PolicyOption { return func(c *checker) { c.state = state } }

// WithConfig gives the opensm.conf that OpenSM would run with. Its tables take the place of
// those of [WithState], and it names the routing engine.
func WithConfig(config *Config) PolicyOption { return func(c *checker) { c.config = config } }

// WithEngine names OpenSM's routing engine, such as "ftree" or "lash".
func WithEngine(name string) PolicyOption { return func(c *checker) { c.engine = name } }

// WithPathSLs gives the SLs of the SA's paths today, as from sa.SLsInUse. Where the routing
// engine is not named, they may show that it picks SLs.
func WithPathSLs(sls SLSet) PolicyOption { return func(c *checker) { c.pathSLs = sls } }

// WithRoutes gives the way that packets take, as the ports by which they leave one node
// after another. Pass the method Trace of an lft.Tables. Without it, a path is predicted
// along a shortest way.
func WithRoutes[Ports ~[]*smp.Port](trace func(source *smp.Port, lid ibmad.LID) (Ports, error)) PolicyOption {
	return func(c *checker) {
		c.route = func(from, to *smp.Port) ([]*smp.Port, error) { return trace(from, to.LID()) }
	}
}

// WithQuery asks for [Forecast.Path]. If the SA would give none, a finding says why.
func WithQuery(query Query) PolicyOption { return func(c *checker) { c.query = &query } }

// checker holds a policy and all that is known of its subnet.
type checker struct {
	findings
	policy *Policy
	subnet *smp.Subnet // or nil

	partitionConf     *dump.PartitionConf
	partitionWarnings []*dump.Error
	pkeyTables        smp.PKeyTables
	state             *State
	config            *Config
	engine            string
	pathSLs           SLSet
	route             func(from, to *smp.Port) ([]*smp.Port, error)
	query             *Query

	partitions  partitions
	manager     *smp.Port
	members     map[*portGroup]*members
	inForce     bool // OpenSM keeps the policy, once it is saved properly
	enginesSLs  bool // the routing engine picks the SLs
	unsureOfSLs bool // the routing engine seems to pick the SLs
	refused     bool // the SA gives the query no path
}

// CheckPolicy shows what "opensm -Q" would do with a policy, before the file is put in
// place: whether it keeps the file, what each kind of traffic gets, and what is wrong with
// that. It sends nothing. The more the options tell, the more is checked. With a nil
// subnet only the files are checked.
//
// If too little is known to predict the path of [WithQuery], the forecast comes with an
// [*smp.PartialError]. With any other error it is nil.
func CheckPolicy(policy *Policy, subnet *smp.Subnet, options ...PolicyOption) (*Forecast, error) {
	if policy == nil {
		return nil, errors.New("there is no policy to check")
	}
	c := &checker{findings: policy.found.clone(), policy: policy, subnet: subnet}
	for _, option := range options {
		option(c)
	}
	if subnet == nil {
		c.assume(says("with no subnet, the ports that the file names are not checked").
			so("Give a topology, or run on the subnet."))
	}
	c.manager = c.partitionConf.ManagerIn(subnet)
	c.readPartitions()
	c.findMembers()
	c.checkPartitions()
	c.inForce = !policy.broken && c.counts[Discarded] == policy.found.counts[Discarded]
	c.checkEngine()
	if err := c.applyConfig(); err != nil {
		return nil, err
	}
	f := &Forecast{Discarded: c.counts[Discarded] > 0, Traffic: c.traffic(), checker: c}
	var err error
	if c.query != nil {
		f.Path, err = c.answer(*c.query)
	}
	f.Findings = c.sorted()
	return f, err
}

// assume notes something that is not known.
func (c *checker) assume(r remark) { c.add(Unchecked, Note, 0, r) }

// enginesThatPickSLs replace the SL of a path, to keep it clear of credit loops.
var enginesThatPickSLs = []string{"lash", "dfsssp", "nue", "torus-2qos"}

func (c *checker) checkEngine() {
	const seems = "the routing engine seems to pick SLs; " +
		"it would replace those of the policy, so no path's SL is predicted"
	const advice = "If it does not, name the engine (--engine)."
	if c.engine == "" && c.config != nil {
		c.engine = c.config.Manager.RoutingEngine
	}
	picks := func(engine string) bool { return slices.Contains(enginesThatPickSLs, strings.TrimSpace(engine)) }
	switch {
	case slices.ContainsFunc(strings.Split(strings.ToLower(c.engine), ","), picks):
		c.enginesSLs = true
		c.assume(says("the routing engine %s picks the SL of each path, so no SL is predicted", words.Printable(c.engine)).
			so("Ask the SA for a path's SL. The policy's other limits still hold."))
	case c.engine != "":
	case c.state.differsByInput():
		c.unsureOfSLs = true
		c.assume(says("SL2VL tables differ by input port, so " + seems).so(advice))
	// Such an engine numbers its layers from SL 0.
	case c.pathSLs.Len() > 1 && c.pathSLs&(c.pathSLs+1) == 0 && c.pathSLs&^c.plainSLs() != 0:
		c.unsureOfSLs = true
		c.assume(says("the SA's paths have %s, which these files do not explain, so "+seems,
			c.pathSLs.named()).so(advice))
	case c.config == nil:
		c.assume(says("the routing engine is not known; LASH, DFSSSP, Nue and torus-2QoS would replace these SLs").
			so("Name the engine (--engine), or give the opensm.conf (--config)."))
	}
}

// plainSLs returns the SLs that the files can give a query that names only its two ports.
func (c *checker) plainSLs() SLSet {
	sls := SLs(0) | UsedSLs(nil, c.partitionConf)
	for _, r := range append(slices.Clone(c.policy.rules), &rule{level: c.policy.fallback}) {
		if r.level != nil && len(r.services)+len(r.classes)+len(r.pkeys) == 0 {
			sls |= SLs(r.level.pathSL())
		}
	}
	return sls
}

// applyConfig leaves in c.state the tables that the ports would have.
func (c *checker) applyConfig() error {
	if c.config != nil && !c.config.Enabled {
		f := c.add(Disabled, Warning, c.config.enabledBy.Line,
			says("QoS is off in the opensm.conf, so OpenSM reads no policy unless it is started with -Q").
				so(`Set "qos TRUE".`))
		f.File = c.config.enabledBy.File
	}
	// torus-2QoS writes SL2VL tables of its own.
	if c.config == nil || strings.Contains(strings.ToLower(c.engine), "torus-2qos") {
		if c.config = nil; c.state == nil {
			c.assume(says("the ports' QoS tables are not known, so a dropped or starved SL is not seen").
				so("Give the opensm.conf (--config) or a snapshot, or run on the subnet."))
		}
		return nil
	}
	if c.state == nil {
		c.assume(says("%s", c.config.Assumption()).so("Give a snapshot, or run on the subnet."))
		if c.subnet == nil {
			return c.config.check()
		}
		c.state = c.config.AssumeState(c.subnet)
	}
	plan, err := NewPlan(c.state, c.config, AllSLs)
	if err == nil {
		c.state = plan.result()
	}
	return err
}
