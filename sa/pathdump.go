package sa

import (
	"bytes"
	"cmp"
	"context"
	"errors"
	"fmt"
	"io"
	"slices"

	"github.com/ibkit/ibkit/dump"
	"github.com/ibkit/ibkit/ibmad"
	"github.com/ibkit/ibkit/internal/fanout"
	"github.com/ibkit/ibkit/smp"
)

// WritePathDump asks the SA for the path from each port of a whole subnet to each
// LID, and writes them as OpenSM's dump_pr plug-in does, for [Cache.Preload]. It asks
// for the paths of one port at a time, so that the SA goes on serving others, and
// holds no more than those. After each port it calls progress, unless that is nil.
//
// It fails if the SA and the subnet disagree on the ports, and on a port from which
// the SA hides paths. Until all is written, the output ends in the middle of a line,
// so that what a failure or a crash leaves behind is refused as cut short.
func WritePathDump(
	ctx context.Context, client *ibmad.Client, subnet *smp.Subnet, w io.Writer, progress func(done, total int),
) error {
	if subnet == nil {
		return smp.ErrNoSubnet
	}
	d, err := newPathDumper(client, subnet)
	if err == nil {
		err = d.write(ctx, w, progress)
	}
	if err != nil {
		return fmt.Errorf("dump the paths: %w", err)
	}
	return nil
}

type pathDumper struct {
	client *ibmad.Client
	subnet *smp.Subnet
	local  ibmad.LocalPort
	ports  []*smp.Port // by base LID
	lids   []ibmad.LID // of all those, in order
	cut    bool        // tables arrive cut, so they are not asked for
}

func newPathDumper(client *ibmad.Client, subnet *smp.Subnet) (*pathDumper, error) {
	local, err := fullMember(client)
	if err != nil {
		return nil, err
	} else if subnet.LMCUnknown {
		return nil, errors.New("the subnet's LMC is not known")
	} else if err := subnet.Conflicts(); err != nil {
		return nil, errors.New(err.Error()) // not a partial error, as there is no result
	}
	d := &pathDumper{client: client, subnet: subnet, local: local}
	for port := range subnet.EndPorts() {
		if port.FirstPlane() == port && port.LID().IsUnicast() {
			d.ports, d.lids = append(d.ports, port), slices.AppendSeq(d.lids, port.LIDs())
		}
	}
	if len(d.ports) == 0 {
		return nil, ibmad.ErrNoLID
	}
	slices.SortFunc(d.ports, func(a, b *smp.Port) int { return cmp.Compare(a.LID(), b.LID()) })
	slices.Sort(d.lids)
	return d, nil
}

func (d *pathDumper) write(ctx context.Context, w io.Writer, progress func(done, total int)) error {
	var askErr error
	out := &unfinished{w: w}
	writeErr := dump.WritePaths(out, func(yield func(*dump.PathBlock) bool) {
		for i, port := range d.ports {
			paths, err := d.pathsOf(ctx, port)
			if err != nil {
				askErr = port.Errorf("%w", err)
				return
			}
			end := dump.EndPort{GUID: port.GUID, Type: port.Node.Type, Name: string(port.Node.Description)}
			if !yield(&dump.PathBlock{EndPort: end, LID: port.LID(), Port: port.Num, Paths: paths}) {
				return
			}
			if progress != nil {
				progress(i+1, len(d.ports))
			}
		}
	})
	if err := cmp.Or(askErr, writeErr); err != nil {
		return err
	}
	return out.finish()
}

// pathsOf returns the path from a port's base LID to each of d.lids.
func (d *pathDumper) pathsOf(ctx context.Context, source *smp.Port) ([]dump.Path, error) {
	const mostPaths = 127 // for a pair of ports; a port with an LMC of 7 has 128

	filter := PathRecord{SGID: ibmad.NewGID(d.local.GID.Prefix(), source.GUID), SLID: source.LID(), NumbPath: mostPaths}
	byLID := make([]dump.Path, int(d.lids[len(d.lids)-1])+1)
	if !d.cut {
		table, err := getTable(ctx, d.client, &filter)
		d.cut = errors.Is(err, ErrCut)
		if err != nil && !d.cut && !isNoPath(err) {
			return nil, err
		}
		for i := range table {
			if err := d.enter(byLID, &table[i]); err != nil {
				return nil, err
			}
		}
	}
	missing := slices.DeleteFunc(slices.Clone(d.lids), func(lid ibmad.LID) bool {
		return byLID[lid].Reachable() || !d.cut && d.subnet.PortByLID(lid).LMC().Count() <= mostPaths
	})
	err := fanout.Each(ctx, len(missing), ibmad.MaxPerSA, func(i int) error {
		one := filter
		one.DLID, one.NumbPath = missing[i], 1
		// Reading the local port for each query would take longer than the query.
		path, err := Get(ctx, d.client, &one, from(d.local))
		switch {
		case isNoPath(err):
			return nil
		case err != nil:
			return err
		case path.DLID != one.DLID:
			return fmt.Errorf("asked for the path to LID %d, the SA gave the path to %d", one.DLID, path.DLID)
		}
		return d.enter(byLID, &path)
	})
	if err != nil {
		return nil, err
	} else if !byLID[source.LID()].Reachable() {
		return nil, fmt.Errorf("the SA shows no path from it to its own LID %d: it has gone, or shares no partition with us",
			source.LID())
	}
	paths := make([]dump.Path, len(d.lids))
	for i, lid := range d.lids {
		paths[i] = byLID[lid]
		paths[i].DLID = lid
	}
	return paths, nil
}

// enter keeps the first path to each LID. Virtual ports can add more paths to the same LID.
func (d *pathDumper) enter(byLID []dump.Path, r *PathRecord) error {
	to, owner := d.subnet.PortByLID(r.DLID), d.subnet.PortByGUID(r.DGID.GUID())
	if to == nil || owner != nil && owner != to {
		return fmt.Errorf("the subnet is incomplete or has changed: the SA has port %v at LID %d", r.DGID.GUID(), r.DLID)
	}
	if !byLID[r.DLID].Reachable() {
		byLID[r.DLID] = dump.Path{SL: r.SL, MTU: r.MTU, Rate: r.Rate}
	}
	return nil
}

// unfinished passes on a path dump, but holds back the end of the latest path line, so that an
// incomplete file ends in the middle of a line.
type unfinished struct {
	w    io.Writer
	held []byte
}

func (u *unfinished) Write(p []byte) (int, error) {
	const lineStart = "\n0x"

	u.held = append(u.held, p...)
	last := bytes.LastIndex(u.held, []byte(lineStart))
	if last < 0 {
		return len(p), nil
	}
	end := last + len(lineStart)
	_, err := u.w.Write(u.held[:end])
	u.held = append(u.held[:0], u.held[end:]...)
	return len(p), err
}

func (u *unfinished) finish() error {
	_, err := u.w.Write(u.held)
	return err
}
