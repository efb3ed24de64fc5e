package smp_test

import (
	"fmt"
	"os"
	"os/exec"
	"slices"
	"strings"
	"testing"

	"pgregory.net/rapid"

	"github.com/ibkit/ibkit/ibmad"
	"github.com/ibkit/ibkit/internal/property"
	"github.com/ibkit/ibkit/internal/testutil"
	"github.com/ibkit/ibkit/sim"
	"github.com/ibkit/ibkit/smp"
)

var hostLists = map[string]string{
	"gpu[001-003,007],login1":                  "gpu001|gpu002|gpu003|gpu007|login1",
	"r[1-2]-n[09-10].lab":                      "r1-n09.lab|r1-n10.lab|r2-n09.lab|r2-n10.lab",
	"a[1, 3] b\r\n\r\n\tc, d,\n":               "a1|a3|b|c|d",
	"# job 7\noak:4\noak:4\nelm:16 # the last": "oak|elm",
	"oak slots=4 max_slots=8\nelm slots = 4":   "oak|elm",
	"oak 4\nelm 4":                             "oak|elm",
	"7 8,9":                                    "7|8|9",
	"NODELIST\n\"a[1-2]\"":                     "a1|a2",
	"SLURM_JOB_NODELIST=a[1-2],b":              "a1|a2|b",
	"a[1-2] mlx5_0, b HCA-1":                   "a1 mlx5_0|a2 mlx5_0|b HCA-1",
	"0002:0003:0004:0005":                      "0002:0003:0004:0005",
	"# nothing":                                "the list names no host",
	"a[1-2":                                    `"a[1-2": its brackets do not match`,
	"a1]":                                      `"a1]": its brackets do not match`,
	"a[3-1]":                                   `"a[3-1]": the range 3-1 runs backwards`,
	"a[1-]":                                    `"a[1-]": "1-" is neither a number nor a range such as 01-16`,
	"a[0-65536]":                               `"a[0-65536]": the list names more than 65536 hosts`,
	"a[1-300]b[1-300]":                         `"a[1-300]b[1-300]": the list names more than 65536 hosts`,
	"a[1-65536],b":                             "the list names more than 65536 hosts",
}

func TestParseHostList(t *testing.T) {
	for text, want := range hostLists {
		names, err := smp.ParseHostList(text)
		got := strings.Join(names, "|")
		if err != nil {
			got = err.Error()
		}
		if got != want {
			t.Errorf("%q: got %s, want %s", text, got, want)
		}
		if read, readErr := smp.ReadHostList(strings.NewReader("\ufeff" + text)); !slices.Equal(read, names) ||
			(readErr == nil) != (err == nil) {
			t.Errorf("%q from a file: %q, %v", text, read, readErr)
		}
	}
}

func TestReadHostListNamesTheFault(t *testing.T) {
	for text, want := range map[string]string{
		"oak\nelm[":                        "line 2: ",
		`Switch 40 "S-0002c90000000100"`:   "it is a topology, not a list of hosts",
		strings.Repeat("a", 256) + "[1-2]": "longer than 255 bytes",
	} {
		if _, err := smp.ReadHostList(strings.NewReader(text)); err == nil || !strings.Contains(err.Error(), want) {
			t.Errorf("%q: got %v, want %q", text, err, want)
		}
	}
}

func TestHostListsAsInSlurm(t *testing.T) {
	scontrol := testutil.Need(t, "scontrol", "slurm-client")
	conf := testutil.WriteFile(t, "slurm.conf", "ClusterName=test\nSlurmctldHost=localhost(127.0.0.1)\n")
	for _, list := range []string{
		"a[8-011]", "a[008-11]", "a0[9-10]", "a[1,03,5-6],b,,c d", "[1-2]", "a[1-2][3-4]",
		"r[1-2]-n[01-03]", "a[1-2]b[1-3]c[7,5]d[1-2]", "a[99-101],b[0-0]",
	} {
		cmd := exec.Command(scontrol, "show", "hostnames", list)
		cmd.Env = append(os.Environ(), "SLURM_CONF="+conf)
		want := testutil.Run(t, cmd).Lines()
		if got, err := smp.ParseHostList(list); !slices.Equal(got, want) {
			t.Errorf("%s: got %q, %v; Slurm has %q", list, got, err, want)
		}
	}
}

func TestFormatHostListRoundTrip(t *testing.T) {
	name := rapid.StringMatching(`(a|b-|r1n)(0?[0-9]|1[01])?`)
	property.Check(t, func(t *rapid.T) {
		names := rapid.SliceOfNDistinct(name, 1, 20, rapid.ID).Draw(t, "names")
		if got, err := smp.ParseHostList(smp.FormatHostList(names)); !slices.Equal(got, names) {
			t.Fatalf("%s gives %q, %v", smp.FormatHostList(names), got, err)
		}
	})
}

func FuzzParseHostList(f *testing.F) {
	for text := range hostLists {
		f.Add(text)
	}
	f.Fuzz(func(t *testing.T, text string) {
		names, err := smp.ParseHostList(text)
		distinct := len(slices.Compact(slices.Sorted(slices.Values(names))))
		if (err == nil) != (len(names) > 0) || len(names) > smp.MaxHosts || distinct != len(names) ||
			slices.Contains(names, "") {
			t.Fatalf("%q, %v", names, err)
		}
	})
}

func TestFindHosts(t *testing.T) {
	subnet := sim.FatTree(6, 8)
	for i, name := range []smp.Description{
		"oak mlx5_1", "oak mlx5_0", "Elm.lab HCA-1", "ubuntu mlx5_0", "ubuntu mlx5_0", "10.0.0.7 qib0",
	} {
		subnet.PortByLID(ibmad.LID(i + 1)).Node.Description = name
	}
	ubuntu := subnet.PortByLID(4).Node.GUID.String()
	for names, want := range map[string]string{
		"elm|OAK.example.org|oak":     "[{Elm [Elm.lab HCA-1]} {oak [oak mlx5_0 oak mlx5_1]}] []",
		"oak mlx5_1|3|oak":            "[{oak [oak mlx5_1 oak mlx5_0]} {Elm [Elm.lab HCA-1]}] []",
		"fir|ubuntu|leaf-01|10.0.0.7": "[{10.0.0.7 [10.0.0.7 qib0]}] [fir ubuntu leaf-01]",
		ubuntu:                        "[{" + ubuntu + " [ubuntu mlx5_0]}] []",
	} {
		if got := fmt.Sprint(subnet.FindHosts(strings.Split(names, "|"))); got != want {
			t.Errorf("%s: got %s, want %s", names, got, want)
		}
	}
}

// Find the adapters of a job's hosts.
func ExampleSubnet_FindHosts() {
	subnet := sim.FatTree(4, 4)

	names, err := smp.ParseHostList("host-[003-006]")
	if err != nil {
		fmt.Println(err)
		return
	}
	hosts, unknown := subnet.FindHosts(names)
	for _, host := range hosts {
		fmt.Println(host.Name, "has", host.Adapters)
	}
	fmt.Println("not in the subnet:", smp.FormatHostList(unknown))
	// Output:
	// host-003 has [host-003 mlx5_0]
	// host-004 has [host-004 mlx5_0]
	// not in the subnet: host-[005-006]
}
