package health_test

import (
	"fmt"
	"os"
	"slices"
	"strings"
	"testing"

	"github.com/ibkit/ibkit/health"
	"github.com/ibkit/ibkit/internal/testutil"
)

// hostFindings returns a line for each missing adapter and crossed rail in a topology.
func hostFindings(t *testing.T, file string, replacements ...string) (found []string) {
	t.Helper()
	text, err := os.ReadFile(file)
	if err != nil {
		t.Fatal(err)
	}
	for _, f := range load(t, strings.NewReplacer(replacements...).Replace(string(text))).Findings {
		if f.Kind == health.MissingAdapter || f.Kind == health.Rail {
			found = append(found, fmt.Sprintf("%v: %s; %s; %v", f.Severity, f.Message, f.Advice, f.Figures))
		}
	}
	return found
}

func TestMissingAdaptersAndRails(t *testing.T) {
	const whole, down = "testdata/rails-whole.topo", "testdata/rail-down.topo"
	const factory = "MT4129 ConnectX7 Mellanox Technologies"
	for _, c := range []struct {
		name, file   string
		replacements []string
		want         string // the start of the only finding
	}{
		{"whole", whole, nil, ""},
		{"an adapter is down", down, nil, "warning: gpu03 lacks mlx5_0, which 7 similar hosts have; su0-rail0[3] has no link; " +
			"check the adapter with ibstat on the host, and then its cable; map[hosts:1 missing_ports:1 usual_hosts:7 usual_ports:2]"},
		{"an adapter has no name", whole, []string{"gpu03 mlx5_0", factory},
			"note: gpu03 lacks mlx5_0, which 7 similar hosts have; su0-rail0[3] has an adapter with no host's name"},
		{"crossed", whole, []string{"gpu03 mlx5_0", "gpu03 mlx5_1", "gpu03 mlx5_1", "gpu03 mlx5_0"},
			"warning: mlx5_0 and mlx5_1 of gpu03 are on each other's leaves; swap the plugs in su0-rail1[3] and su0-rail0[3], " +
				"or the two at the host; map[cables:2 usual_hosts:3]"},
		{"crossed between pods", whole, []string{"gpu03 mlx5_0", "gpu07 mlx5_1", "gpu07 mlx5_1", "gpu03 mlx5_0"},
			"warning: mlx5_0 of gpu03 and mlx5_1 of gpu07 are on each other's leaves; swap the plugs in su1-rail1[3] and su0-rail0[3]"},
	} {
		got := hostFindings(t, c.file, c.replacements...)
		if len(got) > 1 || (got == nil) != (c.want == "") || got != nil && !strings.HasPrefix(got[0], c.want) {
			t.Errorf("%s: got %q\nwant %s", c.name, got, c.want)
		}
	}
}

func TestHostsOfAPublishedCluster(t *testing.T) {
	want := []string{
		"warning: 10 hosts lack HCA-5, which 109 similar hosts have: a05-p1-dgx-01-c[01,03-04,09,12-15,17-18];",
		"warning: HCA-5 and HCA-6 of b08-p1-dgx-08-c01 are on each other's leaves;",
	}
	got := hostFindings(t, testutil.Shared(t, "public/topology/topograph-example.topo"))
	if !slices.EqualFunc(got, want, strings.HasPrefix) {
		t.Errorf("got %q\nwant %q", got, want)
	}
}
