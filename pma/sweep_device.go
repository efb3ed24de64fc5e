package pma

import (
	"context"
	"errors"
	"fmt"
	"math"
	"time"

	"github.com/ibkit/ibkit/ibmad"
	"github.com/ibkit/ibkit/smp"
)

// job is what a sweep has to do at one agent: a switch, or one port of a host.
type job struct {
	agent agent
	end   *smp.Port
	ports []*smp.Port

	prepared bool
	failure  error        // of preparing
	readings []Reading    // the sum, and then the ports; Port is nil where there is no reading
	toClear  []CounterSet // for each of the ports
	readAt   time.Time
}

// checkLID refuses an end port whose LID would not lead to it alone.
func checkLID(subnet *smp.Subnet, end *smp.Port) error {
	switch lid := end.LID(); {
	case !lid.IsUnicast():
		return ibmad.ErrNoLID
	case subnet.PortByLID(lid) != end:
		return fmt.Errorf("%w: another port has LID %d too, and either may answer", smp.ErrDuplicateLID, lid)
	}
	return nil
}

// prepare checks the LID and reaches the agent, before the first counter is read. It does that once
// for each job.
func (s *sweep) prepare(ctx context.Context, d *smp.Device, j *job) error {
	if j.prepared {
		return j.failure
	}
	err := checkLID(s.subnet, j.end)
	if err == nil {
		err = s.verifyLID(ctx, d)
	}
	if err == nil {
		err = j.agent.reach(ctx, s.client, s.sls, j.end.LID(), j.end.GUID)
	}
	j.prepared, j.failure = true, err
	return err
}

func (s *sweep) verifyLID(ctx context.Context, d *smp.Device) error {
	if s.verify == nil && s.fresh || s.verify != nil && !*s.verify {
		return nil
	}
	err := d.VerifyLID(ctx)
	if _, byRoute := d.Address.Route(); err != nil || !byRoute || !s.fresh {
		return err
	}
	// The discovery has just shown that the port has this LID. But a port outside
	// the discovered part may have it too, and only an SMP to the LID shows that.
	// SMPs by LID may not work, so a timeout is not an error.
	brief, cancel := context.WithTimeout(ctx, shortWait)
	defer cancel()
	err = smp.Verify(brief, s.client, smp.ByLID(d.End.LID()).WithKey(d.Address.Key), d.End)
	if errors.Is(err, smp.ErrWrongNode) {
		return err
	}
	return nil
}

// read reads the ports, and the sum if that is wanted.
func (s *sweep) read(ctx context.Context, d *smp.Device, j *job) error {
	if err := s.prepare(ctx, d, j); err != nil {
		return err
	}
	ofPorts := make([]Reading, len(j.ports))
	j.readings = ofPorts
	if s.clear != 0 {
		j.readAt, j.toClear = time.Now(), make([]CounterSet, len(j.ports))
	}
	err := d.EachPort(ctx, j.ports, func(i int) error {
		err := s.readPort(ctx, &j.agent, j.ports[i], false, &ofPorts[i])
		if err == nil && s.clear != 0 {
			j.toClear[i] = s.clear & ofPorts[i].Counters.present
		}
		return err
	})
	if err != nil {
		j.toClear = nil
		return fmt.Errorf("gave up on the device: %w", err)
	}
	for i := range ofPorts {
		if r := &ofPorts[i]; s.ticks && r.Port != nil && r.Port.Peer != nil {
			r.Tick = j.agent.tick(ctx, r, r.Port.Link())
		}
	}
	if !s.wantsSum(j) {
		return nil
	}
	j.readings = append(make([]Reading, 1, 1+len(ofPorts)), ofPorts...)
	if err := s.readPort(ctx, &j.agent, j.end, true, &j.readings[0]); err != nil {
		return fmt.Errorf("sum of all ports: %w", err)
	}
	return nil
}

// clearRead clears the counters that read has read.
func (s *sweep) clearRead(ctx context.Context, d *smp.Device, j *job) error {
	// Well above the wait for a node of the same batch that has just died.
	const maxAge = 30 * time.Second

	if j.toClear == nil {
		return nil // read gave up on the device, and has reported that
	}
	return d.EachPort(ctx, j.ports, func(i int) error {
		if age := time.Since(j.readAt); age > maxAge {
			return fmt.Errorf("not cleared, because it was read %v ago and the counts since then would be lost",
				age.Round(time.Second))
		}
		if err := j.agent.clear(ctx, j.ports[i].Num, j.toClear[i]); err != nil {
			return fmt.Errorf("not cleared: %w", err)
		}
		return nil
	})
}

// readPort reads a port, or the sum. If only the counters that were to explain an
// error fail, it gives both a reading and an error.
func (s *settings) readPort(ctx context.Context, a *agent, port *smp.Port, sum bool, r *Reading) error {
	num := port.Num
	if sum {
		num = AllPorts
	}
	possible := ^CounterSet(0)
	if (s.counters|s.onError)&FECCounters != 0 && (port.Peer == nil || port.Link().Speed < smp.FDR) {
		possible = ^FECCounters
	}
	if err := a.read(ctx, num, s.counters&possible, bothForms(port.Node), &r.Counters); err != nil {
		return err
	}
	r.Port, r.Sum, r.Time, r.Capabilities, r.thresholds = port, sum, time.Now(), a.caps, s.thresholds
	if s.onError == 0 || !r.HasErrors() {
		return nil
	}
	more := s.onError &^ DetailCounters
	for counter := range r.Errors() {
		more |= s.onError & counter.Details()
	}
	return a.read(ctx, num, more&possible, bothForms(port.Node), &r.Counters)
}

// wantsSum reports whether the caller asked for sums, and the ports' counts add up to more than a threshold.
func (s *sweep) wantsSum(j *job) bool {
	if !s.sums || j.end.Node.Type != smp.Switch || !j.agent.caps.Has(CapAllPortSelect) {
		return false
	}
	var total Counters
	for i := range j.readings {
		for counter, value := range j.readings[i].Counters.In(ErrorCounters) {
			sum := total.counts[counter]
			total.Put(counter, Value{Count: sum + min(value.Count, math.MaxUint64-sum),
				Invalid: value.Invalid || total.invalid.Has(counter)})
		}
	}
	return s.thresholds.Exceeded(&total) != 0
}
