package route

import (
	"os"
	"path/filepath"
	"testing"

	"github.com/ibkit/ibkit/sim"
	"github.com/ibkit/ibkit/smp"
)

// No discovery gives a subnet in two parts, so this one is handed to the follower.
func TestFollowPublishesNothingThatFailsTheCheck(t *testing.T) {
	whole := sim.FatTree(8, 4)
	leaf, err := whole.FindNode("leaf-04")
	if err != nil {
		t.Fatal(err)
	}
	split, err := whole.Without(leaf.Port(3), leaf.Port(4))
	if err != nil {
		t.Fatal(err)
	}
	for subnet, sound := range map[*smp.Subnet]bool{whole: true, split: false} {
		f := newFollower(filepath.Join(t.TempDir(), "routes"))
		if err := f.update(subnet); err != nil {
			t.Fatal(err)
		}
		if _, err := os.Stat(f.file); (err == nil) != sound || (len(f.ready) > 0) != sound {
			t.Errorf("sound %v: file: %v; command asked for: %v", sound, err, len(f.ready) > 0)
		}
	}
}
