package queryerrors

import (
	"bufio"
	"encoding/json"
	"errors"
	"io"
	"strings"
	"syscall"
	"testing"
	"testing/synctest"

	"github.com/ibkit/ibkit/cmd/internal/cli"
	"github.com/ibkit/ibkit/ibmad"
	"github.com/ibkit/ibkit/pma"
	"github.com/ibkit/ibkit/sa"
	"github.com/ibkit/ibkit/sim"
	"github.com/ibkit/ibkit/smp"
)

// query runs the program's discovery, sweep and report on a simulated subnet.
func query(t *testing.T, s *sim.Subnet, f flags, stdout io.Writer) error {
	t.Helper()
	defer func(old *bufio.Writer) { cli.Stdout = old }(cli.Stdout)
	cli.Stdout = bufio.NewWriter(stdout)
	defer cli.Stdout.Flush()
	if f.Live == nil {
		f.Live = new(cli.Live)
	}
	client := ibmad.NewClient(s.Attach())
	defer client.Close()
	subnet, unread := smp.Discover(t.Context(), client)
	return newReport(&f, nil, unread).print(pma.Sweep(t.Context(), client, subnet, sa.NewCache(client), f.sweepOptions(nil, nil)...))
}

func TestDeliberateDifferences(t *testing.T) {
	const leaf = "Errors for 0x2c90300200010 \"leaf-02\"\n   GUID 0x2c90300200010 "
	for _, tt := range []struct {
		name       string
		flags      flags
		spoil      func(s *sim.Subnet, leaf *smp.Node)
		stdout     string
		found      bool
		unanswered string
	}{{
		name: "the sum hides errors",
		spoil: func(s *sim.Subnet, leaf *smp.Node) {
			s.SetCounter(leaf.Port(1), pma.SymbolErrorCounter, 65535)
			s.SetCounter(leaf.Port(4), pma.SymbolErrorCounter, 65535)
			s.SetSum(leaf, pma.SymbolErrorCounter, 0)
		},
		stdout: leaf + "port 1: [SymbolErrorCounter == 65535]\n   GUID 0x2c90300200010 port 4: [SymbolErrorCounter == 65535]\n\n",
		found:  true,
	}, {
		name: "an adapter counts only in the narrow form",
		spoil: func(s *sim.Subnet, leaf *smp.Node) {
			s.SetQuirks(sim.UncountedWideErrors)
			s.SetCounter(leaf.Port(1).Peer, pma.LinkDownedCounter, 55)
			s.SetCounter(leaf.Port(1).Peer, pma.PortRcvErrors, 1<<64-40)
		},
		stdout: "Errors for \"host-003 mlx5_0\"\n   GUID 0x2c90300100021 port 1: " +
			"[LinkDownedCounter == 55 (55.000)] [PortRcvErrors == 65535 (63.999K)]\n",
		found: true,
	}, {
		name:  "details are those of their counter",
		flags: flags{details: true},
		spoil: func(s *sim.Subnet, leaf *smp.Node) {
			s.SetPMA(leaf, 0)
			for i, counter := range []pma.Counter{
				pma.PortRcvErrors, pma.PortLocalPhysicalErrors, pma.PortLoopingErrors, pma.PortXmitDiscards, pma.PortInactiveDiscards,
			} {
				s.SetCounter(leaf.Port(2), counter, uint64(i+1))
			}
		},
		stdout: leaf + "port 2: [PortRcvErrors == 1] [PortLocalPhysicalErrors == 2] [PortLoopingErrors == 3] " +
			"[PortXmitDiscards == 4] [PortInactiveDiscards == 5]\n\n",
		found: true,
	}, {
		name: "a switch's agent is silent",
		spoil: func(s *sim.Subnet, leaf *smp.Node) {
			s.Intercept(func(r sim.Request) sim.Fault { return sim.Fault{Drop: r.Node == leaf && r.Class == ibmad.ClassPMA} })
		},
		stdout:     "\n## Summary: 6 nodes checked, 0 bad nodes found\n",
		unanswered: `"leaf-02"`,
	}, {
		name:       "a switch is dead",
		spoil:      func(s *sim.Subnet, leaf *smp.Node) { s.Kill(leaf) },
		stdout:     "\n## Summary: 4 nodes checked, 0 bad nodes found\n",
		unanswered: `"spine-01" port`,
	}} {
		t.Run(tt.name, func(t *testing.T) {
			synctest.Test(t, func(t *testing.T) {
				s := sim.New(sim.FatTree(4, 4))
				s.SetPMA(s.Node("leaf-02"), pma.CapAllPortSelect)
				tt.spoil(s, s.Node("leaf-02"))
				var stdout strings.Builder
				err := query(t, s, tt.flags, &stdout)
				if !strings.HasPrefix(stdout.String(), tt.stdout) {
					t.Errorf("got\n%s\nwant it to start with\n%s", &stdout, tt.stdout)
				}
				if errors.Is(err, cli.ErrFound) != tt.found || errors.Is(err, ibmad.ErrTimeout) != (tt.unanswered != "") ||
					!strings.Contains(err.Error(), tt.unanswered) {
					t.Errorf("error: %v", err)
				}
			})
		})
	}
}

type closedPipe struct{}

func (closedPipe) Write([]byte) (int, error) { return 0, syscall.EPIPE }

func TestWhatCannotBePrintedIsNotCleared(t *testing.T) {
	s := sim.New(sim.FatTree(4, 4))
	port := s.Node("leaf-02").Port(1)
	s.SetCounter(port, pma.SymbolErrorCounter, 7)
	if err := query(t, s, flags{clearErrors: true}, closedPipe{}); !errors.Is(err, syscall.EPIPE) {
		t.Errorf("error: %v", err)
	}
	if left := s.Counter(port, pma.SymbolErrorCounter); left != 7 {
		t.Errorf("%d errors are left, want 7", left)
	}
}

func TestJSON(t *testing.T) {
	synctest.Test(t, func(t *testing.T) {
		const hostile = "a\"}]\n\x1b[2J"
		s := sim.Demo()
		s.SetDescription(s.Node("leaf-04"), hostile)
		s.Kill(s.Node("host-002 mlx5_0"))
		var stdout strings.Builder
		_ = query(t, s, flags{Live: &cli.Live{Common: cli.Common{JSON: true}}}, &stdout)

		var got struct {
			Ports []struct {
				Port     struct{ Node string }
				Counters map[pma.Counter]pma.Value
			}
			Failures []struct{ Error string }
			Summary  summary
			Complete bool
		}
		if err := json.Unmarshal([]byte(stdout.String()), &got); err != nil {
			t.Fatalf("%v in %s", err, &stdout)
		}
		if len(got.Ports) != 5 || got.Summary.BadPorts != 5 || len(got.Failures) != 1 || got.Complete {
			t.Fatalf("got %+v", got)
		}
		if old := got.Ports[3]; old.Port.Node != smp.Description(hostile).String() ||
			old.Counters[pma.LinkErrorRecoveryCounter] != (pma.Value{Count: 255, Stuck: true}) {
			t.Errorf("got %+v", old)
		}
	})
}

func TestLinkInfo(t *testing.T) {
	for _, tt := range []struct {
		best, active smp.Link
		want         string
	}{
		{smp.Link{Width: smp.Width4x, Speed: smp.NDR}, smp.Link{Width: smp.Width2x, Speed: smp.EDR},
			`( 2X      25.78125 Gbps Active/  LinkUp).*(Could be 4X Could be 106.25 Gbps)`},
		{smp.Link{Width: smp.Width4x, Speed: smp.FDR10}, smp.Link{Width: smp.Width4x, Speed: smp.FDR10},
			`( 4X  10.0 Gbps (FDR10) Active/  LinkUp).*( )`},
		{smp.Link{Width: smp.Width4x, Speed: smp.FDR10}, smp.Link{Width: smp.Width4x, Speed: smp.QDR},
			`( 4X          10.0 Gbps Active/  LinkUp).*( Could be FDR10 (Found link at QDR but expected speed is FDR10))`},
	} {
		port := sim.FatTree(1, 4, sim.WithLink(tt.best)).Origin
		port.SetLink(tt.active)
		middle, end, _ := strings.Cut(tt.want, ".*")
		if got := linkInfo(port); !strings.Contains(got, middle) || !strings.HasSuffix(got, end) {
			t.Errorf("%v of %v: got %s", tt.active, tt.best, got)
		}
	}
}

func TestAFilesLinkWhereSMPsByLIDDoNotWork(t *testing.T) {
	s := sim.New(sim.FatTree(4, 4))
	s.SetQuirks(sim.NoSMPsByLID)
	client := ibmad.NewClient(s.Attach())
	defer client.Close()
	port, slow := s.Node("leaf-02").Port(1), smp.Link{Width: smp.Width1x, Speed: smp.HDR}
	s.SetLink(port, slow)
	if now, err := portReader(t.Context(), client, s.Topology())(port); err != nil || now.Link() != slow {
		t.Errorf("got %v, %v", now, err)
	}
}
