package dump_test

import (
	"fmt"
	"strings"
	"testing"

	"github.com/ibkit/ibkit/dump"
)

func TestReadSAKey(t *testing.T) {
	for file, want := range map[string]string{
		"0x5ec2e7":                                     "",
		"\ufeff# the key\r\n\r\n 0X5EC2E7 \r\n":        "",
		"#sa_key=0x00\nm_key=1\nsa_key=0x5ec2e7\n":     "",
		"sm_key 0x1\nSA_KEY\t0x00000000005ec2e7 # x\n": "",
		"sa_key = 6210279\nsa_key 0x5ec2e7\n":          "",
		"":                                             "want a line with sa_key",
		"sm_key 0x5ec2e7\n":                            "want a line with sa_key",
		"0x1\n0x5ec2e7\n":                              "want a line with sa_key",
		"sa_key\n":                                     "line 1: sa_key: not a number",
		"\nsa_key 0x5ec2e7g\n":                         "line 2: sa_key: not a number",
		"sa_key 1\nsa_key 0x5ec2e7\n":                  "line 2: line 1 gives",
	} {
		key, err := dump.ReadSAKey(strings.NewReader(file))
		text := fmt.Sprint(err)
		if (key == 0x5ec2e7) != (want == "") || !strings.Contains(text, want) || strings.Contains(text, "5ec2e7") {
			t.Errorf("%q gave %#x, %v", file, uint64(key), err)
		}
	}
}

func FuzzReadSAKey(f *testing.F) {
	f.Add("m_key=1\nsa_key=0x2\n")
	f.Fuzz(func(t *testing.T, file string) {
		if key, err := dump.ReadSAKey(strings.NewReader(file)); err != nil && key != 0 {
			t.Fatalf("a key came with %v", err)
		}
	})
}
