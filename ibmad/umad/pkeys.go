package umad

import (
	"fmt"
	"io/fs"
	"math"
	"strconv"
	"sync"
	"time"

	"github.com/pkg/errors"

	"github.com/ibkit/ibkit/ibmad"
)

// pkeyLifetime is how long an entry is cached. The subnet manager may reorder
// the table at any time, but reading one entry can take a firmware command.
const pkeyLifetime = time.Second

var errNoMember = errors.New("the port is not a member of partition")

// pkeyTable finds partitions in a port's P_Key table. The kernel takes a
// position in that table, not a key.
type pkeyTable struct {
	folder func() *attributes

	mu    sync.Mutex
	found map[ibmad.PKey]pkeyEntry // by partition
}

type pkeyEntry struct {
	key   ibmad.PKey
	index uint16
	read  time.Time
}

// find returns the entry for the partition of key, or for the default partition
// if key is zero. With verify, it makes sure that the entry still holds.
func (t *pkeyTable) find(key ibmad.PKey, verify bool) (pkeyEntry, error) {
	if key == 0 {
		key = ibmad.DefaultPKey
	}
	t.mu.Lock()
	defer t.mu.Unlock()
	entry, ok := t.found[key.Partition()]
	ok = ok && time.Since(entry.read) < pkeyLifetime
	if ok && verify {
		now, err := t.at(entry.index)
		ok = err == nil && now.key == entry.key
	}
	if ok {
		return entry, nil
	}
	entry, err := t.search(key.Partition())
	if err != nil {
		delete(t.found, key.Partition())
		return entry, err
	}
	t.found[key.Partition()] = entry
	return entry, nil
}

// search prefers full membership, since two limited members cannot talk. A port
// outside the default partition, as a tenant's is, uses its first key instead.
func (t *pkeyTable) search(partition ibmad.PKey) (pkeyEntry, error) {
	var first, limited pkeyEntry
	for index := range uint16(math.MaxUint16) {
		entry, err := t.at(index)
		if errors.Is(err, fs.ErrNotExist) && index > 0 {
			break
		}
		switch {
		case err != nil:
			return pkeyEntry{}, err
		case entry.key.Partition() == 0: // unused
		case entry.key.Partition() == partition && entry.key.IsFullMember():
			return entry, nil
		case entry.key.Partition() == partition:
			limited = entry
		case first.key == 0:
			first = entry
		}
	}
	switch {
	case limited.key != 0:
		return limited, nil
	case first.key != 0 && partition == ibmad.DefaultPKey.Partition():
		return first, nil
	}
	return pkeyEntry{}, fmt.Errorf("%w %v: add it in the subnet manager's partitions.conf", errNoMember, partition)
}

func (t *pkeyTable) at(index uint16) (pkeyEntry, error) {
	a := t.folder()
	key := ibmad.PKey(a.number("pkeys/"+strconv.Itoa(int(index)), 16))
	return pkeyEntry{key: key, index: index, read: time.Now()}, a.err
}

// keyAt returns the key at a position, as an [ibmad.Endpoint] has it: zero for the
// default partition.
func (t *pkeyTable) keyAt(index uint16) ibmad.PKey {
	t.mu.Lock()
	defer t.mu.Unlock()
	var latest pkeyEntry
	for _, entry := range t.found {
		if entry.index == index && !entry.read.Before(latest.read) {
			latest = entry
		}
	}
	if latest.key == 0 { // a request came in a partition in which we have sent nothing
		latest, _ = t.at(index)
	}
	if latest.key.Partition() == ibmad.DefaultPKey.Partition() {
		return 0
	}
	return latest.key
}
