package qos_test

import (
	"errors"
	"fmt"
	"os"
	"os/exec"
	"path/filepath"
	"strings"
	"testing"

	"pgregory.net/rapid"

	"github.com/ibkit/ibkit/dump"
	"github.com/ibkit/ibkit/internal/property"
	"github.com/ibkit/ibkit/internal/testutil"
	"github.com/ibkit/ibkit/qos"
	"github.com/ibkit/ibkit/smp"
)

const (
	defaultHigh  = "0:4,1:0,2:0,3:0,4:0,5:0,6:0,7:0,8:0,9:0,10:0,11:0,12:0,13:0,14:0"
	defaultLow   = "0:0,1:4,2:4,3:4,4:4,5:4,6:4,7:4,8:4,9:4,10:4,11:4,12:4,13:4,14:4"
	defaultSL2VL = "0,1,2,3,4,5,6,7,8,9,10,11,12,13,14,7"
)

// settingsOf returns a config's values in a form that compares.
func settingsOf(c *qos.Config) string { return fmt.Sprint(c.Settings) }

func readFile(tb testing.TB, path string) *qos.Config {
	tb.Helper()
	file, err := os.Open(path)
	if err != nil {
		tb.Fatal(err)
	}
	defer file.Close()
	config, err := qos.ReadConfig(file)
	if err != nil {
		tb.Fatal(err)
	}
	return config
}

func TestDefaults(t *testing.T) {
	want := fmt.Sprintf("{0 %s %s %s 15}", defaultHigh, defaultLow, defaultSL2VL)
	for class, s := range readConfig(t, "sm_priority 3\n").Settings {
		if got := fmt.Sprint(s); got != want {
			t.Errorf("%v: %s, want %s", qos.Class(class), got, want)
		}
	}
}

func TestEachOptionFallsBackOnItsOwn(t *testing.T) {
	config := readConfig(t, `
qos_swe_high_limit 0
qos_high_limit 6
qos_ca_high_limit -1
qos_vlarb_low 1:1
qos_rtr_vlarb_low 2:2
qos_ca_vlarb_low (null)
qos_sw0_vlarb_high 3:3
qos_max_vls 8
qos_ca_max_vls 0
qos_rtr_max_vls 2
qos_ca_sl2vl 1,2`)
	for class, want := range map[qos.Class]string{
		qos.Host:     "{6 " + defaultHigh + " 1:1 1,2,0,0,0,0,0,0,0,0,0,0,0,0,0,0 8}",
		qos.Port0:    "{6 3:3 1:1 " + defaultSL2VL + " 8}",
		qos.External: "{0 " + defaultHigh + " 1:1 " + defaultSL2VL + " 8}",
		qos.Router:   "{6 " + defaultHigh + " 2:2 " + defaultSL2VL + " 2}",
	} {
		if got := fmt.Sprint(config.Settings[class]); got != want {
			t.Errorf("%v: %s, want %s", class, got, want)
		}
	}
	config.Settings[qos.Host].Low[0].Weight = 9
	if config.Settings[qos.External].Low[0].Weight != 1 {
		t.Error("two classes share a table")
	}
}

// harmless are ways to write "qos_vlarb_low 0:8,1:16" that OpenSM reads right.
var harmless = []string{
	"qos_vlarb_low\t 0:8,1:16 \t",
	"  qos_vlarb_low 0:8,1:16# 2:32",
	`qos_vlarb_low "0:8,1:16"`,
	"qos_vlarb_low ' 0:8,1:16 '",
	"qos_vlarb_low 0:010,0x1:0X10",
	"qos_vlarb_low 0: 8,  1:+16,",
	"qos_vlarb_low 0:8 1:16",
	"qos_vlarb_low 0:8;1:16",
	"qos_vlarb_low 15:256\nqos_vlarb_low 0:8,1:16",
	"qos_vlarb_low 0:8,1:16\r\n\r\nvendor_option 1 2 3\r\n",
}

func TestSpellings(t *testing.T) {
	want := settingsOf(readConfig(t, "qos_vlarb_low 0:8,1:16"))
	for _, text := range append([]string{
		"\ufeffqos_vlarb_low 0:8,1:16",
		"QoS settings\n$ cat opensm.conf\nqos_vlarb_low 0:8,1:16",
		"QOS_VLARB_LOW 0:8,1:16",
		"qos_vlarb_low 0:8,1:16\nQOS_VLARB_LOW 5:5",
	}, harmless...) {
		if got := settingsOf(readConfig(t, text)); got != want {
			t.Errorf("%q gives %s", text, got)
		}
	}
}

func TestOldNameForHosts(t *testing.T) {
	for text, want := range map[string]uint8{
		"qos_hca_high_limit 3\nqos_high_limit 1":     3,
		"qos_hca_high_limit 3\nqos_ca_high_limit -1": 3,
		"qos_ca_high_limit 2\nqos_hca_high_limit 3":  2,
	} {
		if got := readConfig(t, text).Settings[qos.Host].HighLimit; got != want {
			t.Errorf("%q gives %d, want %d", text, got, want)
		}
	}
}

func TestWhatOpenSMBendsIsAnError(t *testing.T) {
	for line, want := range map[string]string{
		"qos_vlarb_low 0:4,1:256":                     "entry 2: the weight, 256, is not between 0 and 255",
		"qos_vlarb_low 0:-1":                          "the weight, -1,",
		"qos_swe_vlarb_high 15:4":                     "entry 1: the VL, 15, is not between 0 and 14",
		"qos_vlarb_low 0:4,1":                         `"1" is not VL:weight`,
		"qos_vlarb_low 0:4 ,1:4":                      `the space in "4 ,"`,
		"qos_vlarb_low 0 :4":                          `the space in "0 :"`,
		"qos_vlarb_low 0:6.4":                         "is not a number",
		"qos_vlarb_low 0:1_0":                         "is not a number",
		"qos_vlarb_low 0:08":                          "octal",
		"qos_vlarb_low":                               "no value",
		`qos_vlarb_low ""`:                            "no value",
		`qos_vlarb_low "0:4`:                          "is not a number",
		"qos_vlarb_low " + strings.Repeat("0:1,", 65): "65 entries",
		"qos_sl2vl " + strings.Repeat("0,", 17):       "17 VLs",
		"qos_sl2vl 0,16":                              "the VL of SL 1, 16,",
		"qos_sl2vl 0,,1":                              "is not a number",
		"qos_sl2vl 0-7":                               "is not a number",
		"qos_sl2vl" + strings.Repeat(" ", 1020) + "1": "cuts a line",
		"qos_high_limit 256":                          "not between -1 and 255",
		"qos_high_limit 99999999999999999999":         "not between",
		"qos_high_limit 4k":                           "is not a number",
		"qos_high_limit (null)":                       "is not a number",
		"qos_high_limit=4":                            "only spaces or tabs",
		"qos_high_limit = 4":                          "only spaces or tabs",
		"qos=TRUE":                                    "only spaces or tabs",
		"qos_hca_max_vls 16":                          "not between 0 and 15",
	} {
		path := testutil.WriteFile(t, "opensm.conf", "# QoS\nqos TRUE\n"+line+"\nqos_max_vls x\n")
		file, err := os.Open(path)
		if err != nil {
			t.Fatal(err)
		}
		_, err = qos.ReadConfig(file)
		file.Close()
		if at, ok := errors.AsType[*dump.Error](err); !ok || at.File != path || at.Line != 3 || !strings.Contains(err.Error(), want) {
			t.Errorf("%.40q: %v, want line 3 and %q", line, err, want)
		}
	}
}

func TestNoOptionIsLostInSilence(t *testing.T) {
	for text, want := range map[string]string{
		"qos_vlarb_low 0:8,1:8,\n4:200,5:200":   `line 3: "4:200,5:200" looks like the rest of qos_vlarb_low`,
		"qos_vlarb_low 0:8\n\n# more\n  ,4:200": "line 5: ",
		"qos_high_limit 25\n5":                  "line 3: ",
		"qos_vla\nrb_low 0:8":                   "line 3: ",
		"\u200bqos_vlarb_low 0:8":               "line 2: qos_vlarb_low: OpenSM stumbles over the invisible character U+200B",
		"qos_vlarb\u00ad_low 0:8":               "U+00AD",
		"\u00a0qos_sl2vl 0,1":                   "U+00A0",
		"qos_sl2vl\u30000,1":                    "U+3000",
		"qos TRUE\u2060":                        "U+2060",
		"- qos_sl2vl 0,1":                       "line 2: \"- qos_sl2vl 0,1\" does not start with the name of a QoS option",
		"opensm.conf:qos_high_limit 4":          "line 2: ",
		"q\u043es_vlarb_high 0:8":               "line 2: ",
		"> qos FALSE":                           "line 2: ",
	} {
		if _, err := qos.ReadConfig(strings.NewReader("qos TRUE\n" + text + "\n")); err == nil || !strings.Contains(err.Error(), want) {
			t.Errorf("%q: %v, want %q", text, err, want)
		}
	}
	const line = "qos_vlarb_low 0:8,1:0x10,2:200"
	want := settingsOf(readConfig(t, line))
	for at := range len(line) {
		for _, insert := range []string{"\n", "\u200b"} {
			text := "qos TRUE\n" + line[:at] + insert + line[at:] + "\n"
			if config, err := qos.ReadConfig(strings.NewReader(text)); err == nil && settingsOf(config) != want {
				t.Errorf("%q gives %s", text, settingsOf(config))
			}
		}
	}
}

func TestAnyOneOfOpenSMsOptionsIsAConf(t *testing.T) {
	path := filepath.Join(t.TempDir(), "opensm.conf")
	testutil.Run(t, exec.Command(testutil.Need(t, "opensm", "opensm"), "-c", path))
	text, err := os.ReadFile(path)
	if err != nil {
		t.Fatal(err)
	}
	options := 0
	for line := range strings.Lines(string(text)) {
		if line[0] == '#' || line[0] == '\n' {
			continue
		}
		options++
		if config, err := qos.ReadConfig(strings.NewReader(line)); err != nil ||
			settingsOf(config) != settingsOf(qos.NewConfig(qos.Defaults())) {
			t.Errorf("%q: %v", line, err)
		}
	}
	if options < 100 {
		t.Errorf("OpenSM wrote only %d options", options)
	}
}

func TestAnyOneOfNVIDIAsOptionsIsAConf(t *testing.T) {
	lines := []string{"ar_sl_mask 0xFFFF", "sharp_enabled 2", "virt_enabled 2", "hm_ca_reboot_action ignore",
		"not_yet_invented TRUE"}
	accepts := func(t *testing.T, line string) {
		t.Helper()
		if _, err := qos.ReadConfig(strings.NewReader(line)); err != nil {
			t.Errorf("%q: %v", line, err)
		}
	}
	for _, line := range lines {
		accepts(t, line)
	}
	t.Run("published", func(t *testing.T) {
		text, err := os.ReadFile(testutil.Shared(t, "public/opensm-conf/fasrc-mlnx.conf.erb"))
		if err != nil {
			t.Fatal(err)
		}
		for line := range strings.Lines(string(text)) {
			if line[0] != '#' && len(strings.Fields(line)) > 1 {
				accepts(t, line)
			}
		}
	})
}

func TestManagerOptions(t *testing.T) {
	got := readConfig(t, `qos_policy_file /etc/a.conf
partition_config_file "/etc/b.conf"
routing_engine dfsssp,minhop
max_op_vls 3
`).Manager
	want := qos.ManagerOptions{
		PolicyFile: "/etc/a.conf", PartitionFile: "/etc/b.conf", RoutingEngine: "dfsssp,minhop", MaxVLs: smp.VLs4,
	}
	if got != want {
		t.Errorf("got %+v", got)
	}
	if got := readConfig(t, "qos_policy_file (null)\nrouting_engine (null)\n").Manager; got != (qos.ManagerOptions{}) {
		t.Errorf("got %+v", got)
	}
}

func TestAnotherKindOfFile(t *testing.T) {
	for _, text := range []string{
		"vendid=0x2c9\ndevid=0xd2f0\nswitchguid=0xb8599f0300000020\nSwitch\t4 \"S-b8599f0300000020\"\n",
		"",
		"\n",
		"# all of it is a comment\n",
		"torus 4 4 1\nxp_link 0x200000 0x200001\n",
		"node001 ib0\nnode002 ib0\n",
		"Default=0x7fff, ipoib : ALL=full;\n",
		"qos-ulps\n  default : 0\nend-qos-ulps\n",
	} {
		if _, err := qos.ReadConfig(strings.NewReader(text)); !errors.Is(err, dump.ErrWrongKind) {
			t.Errorf("%q: %v", text, err)
		}
	}
}

func TestAConfWithNoQoSOptionsMeansTheDefaults(t *testing.T) {
	for _, text := range []string{
		"sm_priority 14\n", "guid 0x0002c90000000011\n", "vendors_own 1\nrouting_engine ftree\n", "allow_both_pkeys TRUE\n",
	} {
		if config, err := qos.ReadConfig(strings.NewReader(text)); err != nil ||
			settingsOf(config) != settingsOf(qos.NewConfig(qos.Defaults())) {
			t.Errorf("%q: %v", text, err)
		}
	}
}

func TestPublishedFiles(t *testing.T) {
	dir, defaults := testutil.Shared(t, "public/opensm-conf"), qos.NewConfig(qos.Defaults())
	gillon := readConfig(t, "qos_high_limit 255\nqos_vlarb_high "+strings.Repeat("0:255,", 8)+
		"\nqos_vlarb_low "+strings.Repeat("1:128,", 6)+"2:64,2:64")
	known := map[string]*qos.Config{"gillon.conf": gillon, "qnibng.conf": defaults, "fasrc-mlnx.conf.erb": defaults}
	paths, _ := filepath.Glob(filepath.Join(dir, "*.conf*"))
	if len(paths) < len(known) {
		t.Errorf("found only %q", paths)
	}
	for _, path := range paths {
		got := readFile(t, path)
		if want := known[filepath.Base(path)]; want != nil && settingsOf(got) != settingsOf(want) {
			t.Errorf("%s: %s", path, settingsOf(got))
		}
	}
}

// OpenSM reads what we write, and we read what it writes.
func TestOpenSMsOwnFile(t *testing.T) {
	opensm := testutil.Need(t, "opensm", "opensm")
	for _, want := range []*qos.Config{readConfig(t, "sm_priority 1"), readFile(t, "testdata/opensm.conf")} {
		var text strings.Builder
		if err := qos.WriteConfig(&text, want); err != nil {
			t.Fatal(err)
		}
		if !want.Enabled {
			text.Reset()
		}
		ours := testutil.WriteFile(t, "ours.conf", text.String())
		theirs := filepath.Join(t.TempDir(), "opensm.conf")
		result := testutil.Run(t, exec.Command(opensm, "-F", ours, "-c", theirs))
		if output := result.Stdout + result.Stderr; strings.Contains(output, "Warning") || strings.Contains(output, "Unrecognized") {
			t.Error(output)
		}
		if got := readFile(t, theirs); settingsOf(got) != settingsOf(want) || got.Enabled != want.Enabled {
			t.Errorf("got %v, want %v", settingsOf(got), settingsOf(want))
		}
	}
}

// roundTrip writes a config below other options, which it must override.
func roundTrip(config *qos.Config) error {
	var text strings.Builder
	text.WriteString("qos TRUE\nqos_ca_high_limit 77\nqos_swe_sl2vl 1,2,3\n")
	if err := qos.WriteConfig(&text, config); err != nil {
		return err
	}
	again, err := qos.ReadConfig(strings.NewReader(text.String()))
	if err == nil && (settingsOf(again) != settingsOf(config) || again.Enabled != config.Enabled) {
		return fmt.Errorf("%s came back as %s", settingsOf(config), settingsOf(again))
	}
	return err
}

func TestWriteConfig(t *testing.T) {
	property.Check(t, func(t *rapid.T) {
		config := qos.NewConfig(drawSettings(t))
		config.Enabled = rapid.Bool().Draw(t, "enabled")
		for class := range config.Settings {
			if rapid.Bool().Draw(t, "own") {
				config.Settings[class] = drawSettings(t)
			}
		}
		if err := roundTrip(config); err != nil {
			t.Fatal(err)
		}
	})
	config := qos.NewConfig(qos.Defaults())
	config.Settings[qos.Router].High[0].VL = 15
	var text strings.Builder
	if err := qos.WriteConfig(&text, config); err == nil || text.Len() > 0 {
		t.Errorf("a bad config: %v, and wrote %q", err, text.String())
	}
}

func FuzzReadConfig(f *testing.F) {
	for _, text := range harmless {
		f.Add("qos TRUE\nqos_hca_sl2vl 0,1,15\nqos_sw0_high_limit 0x10\nqos_max_vls 2\n" + text)
	}
	f.Fuzz(func(t *testing.T, text string) {
		config, err := qos.ReadConfig(strings.NewReader(text))
		if err != nil {
			if _, ok := errors.AsType[*dump.Error](err); !ok {
				t.Fatalf("%v has no place", err)
			}
			return
		}
		if err := roundTrip(config); err != nil {
			t.Fatal(err)
		}
	})
}
