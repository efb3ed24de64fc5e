package lft

import (
	"context"
	"errors"
	"fmt"
	"math/bits"
	"slices"
	"time"

	"github.com/ibkit/ibkit/ibmad"
	"github.com/ibkit/ibkit/smp"
)

// auditEvery is how often a follower reads one block of each switch while nothing changes.
const auditEvery = time.Minute

// confirm checks once whether the switches have the file's tables.
func (f *follower) confirm(ctx context.Context) error {
	const advice = `OpenSM needs "-R file -U FILE" and "use_ucast_cache FALSE" to load it on SIGHUP`

	err := f.unconfirmed.compare(ctx, f.client, f.tables)
	if err != nil && !smp.IsPartial(err) {
		return err
	}
	if err == nil {
		f.report(Event{Kind: Published, Tables: f.tables, Entries: f.entries})
		f.entries, f.published, f.behind, f.confirming = 0, true, time.Time{}, alarm{}
		f.auditing.setIn(auditEvery)
		f.checkingMulticast.setIn(2 * time.Second) // the manager writes its trees after the unicast tables
		return nil
	}
	if f.behind.IsZero() {
		f.behind = f.reloaded
	}
	f.confirming.backOff(20*time.Millisecond, min(time.Second, f.timeout/4))
	// While changes keep coming, each reload may be replaced before it is overdue. So
	// also warn if the switches have been behind for longer than the timeout.
	overdue, differs := time.Since(f.reloaded) >= f.timeout, errors.Is(err, errDiffers)
	switch {
	case time.Since(f.behind) < f.timeout && !overdue:
		return nil
	case differs:
		err = fmt.Errorf("%w %s within %v. %s.\n%w", ErrNotLoaded, f.file.name, f.timeout, advice, err)
	default:
		err = fmt.Errorf("could not see whether the switches have the tables of %s: %w", f.file.name, err)
	}
	if overdue && differs && !f.published {
		return err
	}
	f.behind = time.Now()
	if f.warn("%w", err); overdue {
		f.confirming, f.behind = alarm{}, time.Time{}
		f.reloading.setIn(0)
	}
	return nil
}

// audit finds two faults that come with no change of the subnet: someone has replaced
// the file, or another manager has taken over with other tables.
func (f *follower) audit(ctx context.Context) error {
	if f.file.hasChanged() {
		f.routing.setIn(0)
	} else if !f.isHandingOver() {
		block := f.audits % blocksFor(f.tables.longest())
		sample := unconfirmed{entries: routesOf(f.tables, func(number int) bool { return number == block })}
		err := sample.compare(ctx, f.client, f.tables)
		if err != nil && !smp.IsPartial(err) {
			return err
		}
		if f.audits++; errors.Is(err, errDiffers) { // the watch reports a silent switch
			f.warn("the switches have lost the tables of %s, so it is reloaded: %w", f.file.name, err)
			f.unconfirmed.entries.merge(routesOf(f.tables, everyBlock))
			f.reloading.setIn(0)
		}
	}
	f.auditing.setIn(auditEvery)
	return nil
}

// entriesBySwitch has a word for each block of a switch's table, with a bit for each entry.
type entriesBySwitch map[ibmad.GUID][]uint64

func (e entriesBySwitch) merge(more entriesBySwitch) {
	for sw, words := range more {
		own := make([]uint64, max(len(e[sw]), len(words)))
		copy(own, e[sw])
		for i, word := range words {
			own[i] |= word
		}
		e[sw] = own
	}
}

func everyBlock(int) bool { return true }

// routesOf returns the entries of some blocks that have a route.
func routesOf(t *Tables, wanted func(block int) bool) entriesBySwitch {
	entries, none := entriesBySwitch{}, Table{}.block(0)
	for sw, table := range t.All() {
		words := make([]uint64, blocksFor(len(table)))
		for number := range words {
			if wanted(number) {
				words[number] = table.block(number).differences(none)
			}
		}
		entries[sw.GUID] = words
	}
	return entries
}

var errDiffers = errors.New("its table differs")

// unconfirmed is the entries of a file that the switches have not yet been seen to have.
type unconfirmed struct {
	entries entriesBySwitch
	lagging ibmad.GUID // a switch that differed when it was last read
}

// compare reads the unconfirmed entries, and forgets those that match. The switches that
// differ or fail come in a [*smp.PartialError].
func (u *unconfirmed) compare(ctx context.Context, client *ibmad.Client, t *Tables) error {
	// While the manager is at work, one switch is enough to ask.
	isLagging := func(sw ibmad.GUID) bool { return sw == u.lagging }
	if err := u.compareSome(ctx, client, t, isLagging); errors.Is(err, errDiffers) {
		return err
	}
	return u.compareSome(ctx, client, t, func(ibmad.GUID) bool { return true })
}

func (u *unconfirmed) compareSome(
	ctx context.Context, client *ibmad.Client, t *Tables, wanted func(sw ibmad.GUID) bool,
) error {
	visit := visitSwitches(client, t.g)
	err := visit.Pipe(ctx, func(s *smp.Sender) error {
		guid := s.Device.End.Node.GUID
		words := u.entries[guid]
		if !wanted(guid) || !slices.ContainsFunc(words, func(word uint64) bool { return word != 0 }) {
			return nil
		}
		err := readVerified(s, func(info *smp.SwitchInfo) error { return t.compareSwitch(s, tableSize(info), words) })
		if errors.Is(err, errDiffers) {
			u.lagging = guid
		} else if err == nil {
			delete(u.entries, guid)
		}
		return err
	})
	if err != nil {
		return err
	}
	return smp.Partial("read back", visit.Holes())
}

// compareSwitch reads the blocks that have unconfirmed entries, up to the first that
// differs. size is the number of entries in the switch's table. It clears the words of
// the blocks that match.
func (t *Tables) compareSwitch(s *smp.Sender, size int, words []uint64) error {
	var numbers []int
	for number, word := range words {
		if word != 0 {
			numbers = append(numbers, number)
		}
	}
	var reply smp.LFTBlock
	request := func(i int) smp.Request {
		// A switch may refuse a block above its top, and what that holds does not count.
		return smp.Request{Modifier: ibmad.Modifier(min(numbers[i], max(size-1, 0)/blockSize)), Reply: &reply}
	}
	return s.Send(len(numbers), request, func(i int, err error) error {
		if err != nil {
			return err
		}
		number := numbers[i]
		has := Table(reply.Ports[:min(max(size-number*blockSize, 0), blockSize)]).block(0)
		wanted := t.rows[s.Device.Index].block(number)
		for wrong := has.differences(wanted) & words[number]; wrong != 0; wrong &= wrong - 1 {
			entry := bits.TrailingZeros64(wrong)
			// A manager need not load the entries of a port that it cannot see.
			if lid := ibmad.LID(number*blockSize + entry); wanted[entry] == smp.NoRoute || t.g.Subnet.PortByLID(lid) != nil {
				return fmt.Errorf("%w: LID %d has %s, and %s in the file",
					errDiffers, lid, entryText(has[entry]), entryText(wanted[entry]))
			}
		}
		words[number] = 0
		return nil
	})
}
