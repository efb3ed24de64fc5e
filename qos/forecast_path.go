package qos

import (
	"encoding/json"
	"errors"
	"fmt"
	"slices"

	"github.com/ibkit/ibkit/ibmad"
	"github.com/ibkit/ibkit/internal/errs"
	"github.com/ibkit/ibkit/smp"
)

// ErrNoPath means that the SA would give no path. It is the same error as sa.ErrNoPath.
var ErrNoPath = errs.NoPath

// Query is what a program asks the SA for. A rule's service ID, QoS class or P_Key
// matches only a query that names one. RDMA CM names all three, and IPoIB the P_Key.
type Query struct {
	Source, Destination *smp.Port

	ServiceID *uint64
	QoSClass  *uint16
	PKey      ibmad.PKey // 0 for any
	SL        *ibmad.SL
}

// Path is the SA's answer to a [Query].
type Path struct {
	SL   *ibmad.SL // nil if it is not known, as where the routing engine picks it
	PKey ibmad.PKey
	MTU  ibmad.MTU  // 0 if the ports' MTUs are not known
	Rate ibmad.Rate // 0 if the links' speeds are not known

	Line int // of the rule that decides, or 0 if none does
}

// String returns a form such as "SL 3, P_Key 0xffff, MTU 4096, 400 Gb/s".
func (p Path) String() string {
	sl, mtu, rate := "unknown", "unknown", "unknown rate"
	if p.SL != nil {
		sl = fmt.Sprint(uint8(*p.SL))
	}
	if p.MTU != 0 {
		mtu = p.MTU.String()
	}
	if p.Rate != 0 {
		rate = p.Rate.String() + " Gb/s"
	}
	return fmt.Sprintf("SL %s, P_Key %v, MTU %s, %s", sl, p.PKey, mtu, rate)
}

// MarshalJSON returns the numbers sl, pkey, mtu (in bytes), gbps and line. What is not known is null.
func (p Path) MarshalJSON() ([]byte, error) {
	return json.Marshal(struct {
		SL   *ibmad.SL `json:"sl"`
		PKey uint16    `json:"pkey"`
		MTU  *int      `json:"mtu"`
		Gbps *float64  `json:"gbps"`
		Line int       `json:"line,omitempty"`
	}{p.SL, uint16(p.PKey), ifKnown(p.MTU.Bytes()), ifKnown(p.Rate.Gbps()), p.Line})
}

func ifKnown[N int | float64](n N) *N {
	if n == 0 {
		return nil
	}
	return &n
}

// refusal is why the SA gives no path.
type refusal struct {
	remark
	line int
	port *smp.Port
}

func (r *refusal) Error() string { return "no path: " + r.message }

func (r *refusal) Unwrap() error { return ErrNoPath }

// Predict returns the path that the SA would give the source for a query. If it would
// give none, the error says why, and matches [ErrNoPath]. Any other error means that
// too little is known to predict the path. With an LMC, the path is the one between the
// base LIDs.
func (f *Forecast) Predict(query Query) (Path, error) {
	if f.checker == nil || f.checker.subnet == nil {
		return Path{}, smp.ErrNoSubnet
	}
	return f.checker.predict(query)
}

// answer predicts a path, and adds the findings about it.
func (c *checker) answer(q Query) (*Path, error) {
	if c.route == nil {
		c.assume(says("the forwarding tables are not known, so the path is taken along a shortest way").
			so("Give a snapshot, or run on the subnet."))
	}
	report := func(err error, severity Severity, format string) bool {
		r, is := errors.AsType[*refusal](err)
		if is {
			c.add(NoPath, severity, r.line, says(format, q.Source, q.Destination, r.message).
				so("%s", r.advice)).Port = r.port
		}
		return is
	}
	forecast := Forecast{checker: c}
	path, err := forecast.Predict(q)
	if c.refused = report(err, Error, "the SA gives no path from %v to %v: %s"); c.refused {
		return nil, nil
	} else if err != nil {
		return nil, &smp.PartialError{Op: "predict the path", Err: err}
	}
	q.Source, q.Destination = q.Destination, q.Source
	_, err = forecast.Predict(q)
	report(err, Warning, "the SA gives no path back from %v to %v, and RDMA CM needs one: %s")
	return &path, nil
}

func (c *checker) predict(q Query) (path Path, err error) {
	for _, end := range []**smp.Port{&q.Source, &q.Destination} {
		if *end, err = c.subnet.Own(*end); err != nil {
			return Path{}, err
		}
		*end = (*end).EndPort()
		if _, read := c.partitions.tables.Of(*end); !read && c.partitions.tables != nil {
			return Path{}, (*end).Errorf("its P_Key table was not read")
		}
	}
	hops, err := c.hops(q.Source, q.Destination)
	if err != nil {
		return Path{}, err
	}
	l, line, err := c.levelFor(q)
	if err != nil {
		return Path{}, err
	}
	path = Path{Line: line}
	if path.PKey, err = c.pkeyFor(q, l, line); err != nil {
		return Path{}, err
	}
	path.MTU, path.Rate = limitsOf(q.Source, q.Destination, hops, l)
	if path.SL, err = c.slFor(q, l, path); err != nil {
		return Path{}, err
	}
	if path.SL != nil {
		if err := c.checkDrops(hops, *path.SL, line); err != nil {
			return Path{}, err
		}
	}
	if c.enginesSLs || c.unsureOfSLs {
		path.SL = nil
	}
	return path, nil
}

// levelFor returns a query's level and the line that gives it. With no policy the level is empty.
func (c *checker) levelFor(q Query) (*level, int, error) {
	if !c.inForce || c.policy.fallback == nil {
		return new(level), 0, nil
	}
	for _, r := range c.policy.rules {
		if len(r.services) > 0 && (q.ServiceID == nil || !r.services.has(*q.ServiceID)) ||
			len(r.classes) > 0 && (q.QoSClass == nil || !r.classes.has(uint64(*q.QoSClass))) ||
			len(r.pkeys) > 0 && (q.PKey == 0 || !r.pkeys.has(uint64(q.PKey.Partition()))) {
			continue
		}
		from, fromUnknown := c.inAny(r.sources, q.Source)
		to, toUnknown := c.inAny(r.destinations, q.Destination)
		if from && to {
			return r.level, r.line, nil
		} else if (from || fromUnknown != 0) && (to || toUnknown != 0) {
			return nil, 0, fmt.Errorf("the rule at line %d may match, but the ports that line %d stands for are not known",
				r.line, max(fromUnknown, toUnknown))
		}
	}
	return c.policy.fallback, c.policy.fallback.line, nil
}

// inAny reports whether a port is in one of the groups. If not, unknown is the line of
// a member that may stand for the port, or 0.
func (c *checker) inAny(groups []*portGroup, port *smp.Port) (in bool, unknown int) {
	for _, g := range groups {
		if c.has(g, port) {
			return true, 0
		}
		unknown = max(unknown, c.members[g].unknown)
	}
	return len(groups) == 0, unknown
}

func (c *checker) pkeyFor(q Query, l *level, line int) (ibmad.PKey, error) {
	const join = "Make both ports members of it in partitions.conf, and one of them a full member."
	ps := &c.partitions
	shared := slices.DeleteFunc(slices.Clone(ps.keys), func(key ibmad.PKey) bool {
		return ps.keyOf(key, q.Source, q.Destination) == 0
	})
	allowed := slices.DeleteFunc(slices.Clone(shared), func(key ibmad.PKey) bool { return !l.pkeys.has(uint64(key)) })
	switch asked := q.PKey.Partition(); {
	case !ps.complete && (q.PKey != 0 && asked != defaultPartition || q.PKey == 0 && len(l.pkeys) > 0):
		return 0, errors.New("the path depends on the partitions, which are not known")
	case len(shared) == 0:
		return 0, &refusal{remark: says("they share no partition").
			so("Put both into one partition, and one of them as a full member.")}
	case q.PKey != 0 && !slices.Contains(shared, asked):
		return 0, &refusal{remark: says("they do not share the partition %v", asked).so(join)}
	case q.PKey != 0 && len(l.pkeys) > 0 && !slices.Contains(allowed, asked):
		return 0, &refusal{line: line, remark: says("this rule's level allows only the P_Key %s", l.pkeys.format(pkeyVerb)).
			so("Add %v to the level's pkey.", asked)}
	case q.PKey != 0:
		return q.PKey, nil
	case len(l.pkeys) == 0:
		return ps.keyOf(slices.MinFunc(shared, openSMOrder), q.Source, q.Destination), nil
	case len(allowed) == 0:
		return 0, &refusal{line: line, remark: says("they do not share the partition %s of this rule's level",
			l.pkeys.format(pkeyVerb)).
			so(join)}
	}
	return allowed[0], nil
}

func (c *checker) slFor(q Query, l *level, path Path) (*ibmad.SL, error) {
	switch {
	case l.broken:
		return nil, &refusal{line: l.line, remark: says("its level has the SL %d", l.sl).so("Write an SL from 0 to 15.")}
	case l.hasSL && q.SL != nil && uint8(*q.SL) != l.sl:
		return nil, &refusal{line: path.Line, remark: says("the query names SL %d, and this rule gives SL %d", *q.SL, l.sl).
			so("Name no SL in the query.")}
	case l.hasSL:
		return new(l.pathSL()), nil
	case q.SL != nil:
		return new(*q.SL), nil
	case c.partitions.named || len(c.partitions.keys) == 1:
		return new(c.partitions.byKey[path.PKey.Partition()].sl), nil
	}
	return nil, nil
}
