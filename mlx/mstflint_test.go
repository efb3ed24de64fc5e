package mlx_test

import (
	"encoding/xml"
	"fmt"
	"os"
	"reflect"
	"strconv"
	"strings"
	"testing"

	"github.com/ibkit/ibkit/ibmad"
	"github.com/ibkit/ibkit/internal/mlxreg"
	"github.com/ibkit/ibkit/internal/testutil"
	"github.com/ibkit/ibkit/mlx"
)

// table is mstflint's description of every register.
type table struct {
	Nodes []struct {
		Name   string       `xml:"name,attr"`
		Fields []tableField `xml:"field"`
	} `xml:"node"`
}

type tableField struct {
	Name    string `xml:"name,attr"`
	Offset  string `xml:"offset,attr"`
	Size    string `xml:"size,attr"`
	Subnode string `xml:"subnode,attr"`
	Enum    string `xml:"enum,attr"`
}

func eachTable(t *testing.T, check func(*testing.T, *table)) {
	t.Helper()
	for _, kind := range []string{"hca", "switch"} {
		t.Run(kind, func(t *testing.T) { check(t, readTable(t, kind)) })
	}
}

func readTable(t *testing.T, kind string) *table {
	t.Helper()
	data, err := os.ReadFile("/usr/share/mstflint/prm_dbs/" + kind + "/ext/register_access_table.adb")
	if err != nil {
		testutil.Missing(t, "register_access_table.adb", "mstflint")
	}
	var all table
	if err := xml.Unmarshal(data, &all); err != nil {
		t.Fatal(err)
	}
	return &all
}

func (all *table) field(node, name string) tableField {
	for _, n := range all.Nodes {
		for _, f := range n.Fields {
			if n.Name == node && f.Name == name {
				return f
			}
		}
	}
	return tableField{}
}

// place returns a field's offset and width as our tags have them, from the first bit.
// The table has "BYTES.BITS", and counts bits from the low end of a 32-bit word.
func (all *table) place(node, path string) (offset, width int) {
	if first, last, isRange := strings.Cut(path, ".."); isRange {
		offset, _ = all.place(node, first)
		end, width := all.place(node, last)
		return offset, end + width - offset
	}
	split := func(text string) (bytes, bits int) {
		before, after, _ := strings.Cut(text, ".")
		n, _ := strconv.ParseInt(before, 0, 32)
		bits, _ = strconv.Atoi(after)
		return int(n), bits
	}
	name, inner, nested := strings.Cut(path, ".")
	f := all.field(node, name)
	word, shift := split(f.Offset)
	if nested {
		offset, width = all.place(f.Subnode, inner)
		return 8*word + offset, width
	}
	bytes, bits := split(f.Size)
	if width = 8*bytes + bits; width >= 32 {
		return 8 * word, width
	}
	return 8*word + 32 - shift - width, width
}

// GeneralInfo starts as the register MGIR does. Its one bit beyond that is not in the table.
var generalInfoNames = map[string]string{
	"HardwareRevision": "hw_info.device_hw_revision", "DeviceID": "hw_info.device_id", "Uptime": "hw_info.uptime",
	"Major": "fw_info.major", "Minor": "fw_info.minor", "SubMinor": "fw_info.sub_minor", "BuildID": "fw_info.build_id",
	"Month": "fw_info.month", "Day": "fw_info.day", "Year": "fw_info.year",
	"PSID": "fw_info.psid", "INIVersion": "fw_info.ini_file_version",
	"ExtendedMajor": "fw_info.extended_major", "ExtendedMinor": "fw_info.extended_minor",
	"ExtendedSubMinor": "fw_info.extended_sub_minor",
}

func TestEachFieldIsWhereMstflintHasIt(t *testing.T) {
	eachTable(t, func(t *testing.T, all *table) { //nolint:thelper // it is the test
		for node, value := range map[string]any{
			"mgir_ext": mlx.GeneralInfo{}, "msgi_ext": mlxreg.MSGI{}, "mtcap_ext": mlxreg.MTCAP{}, "mtmp_ext": mlxreg.MTMP{},
			"pddr_reg_ext": mlxreg.PDDR{}, "pddr_troubleshooting_page_ext": mlxreg.StatusPage{},
			"pddr_module_info_ext":         mlxreg.ModulePage{},
			"pddr_link_down_info_page_ext": mlxreg.LinkDownPage{}, "ppcnt_reg_ext": mlxreg.PPCNT{},
			"phys_layer_stat_cntrs_ext": mlxreg.BitErrorsPage{},
		} {
			for field := range reflect.TypeOf(value).Fields() {
				if field.IsExported() && field.Name != "HasRegisters" {
					checkField(t, all, node, field)
				}
			}
		}
		for node, name := range map[string]string{"pddr_reg_ext": "page_data", "ppcnt_reg_ext": "counter_set"} {
			if offset, _ := all.place(node, name); offset != 8*mlxreg.PageOffset {
				t.Errorf("%s has its page at bit %d", node, offset)
			}
		}
	})
}

func checkField(t *testing.T, all *table, node string, field reflect.StructField) {
	t.Helper()
	var offset, width int
	if _, err := fmt.Sscanf(field.Tag.Get("ib"), "%d,%d", &offset, &width); err != nil {
		t.Fatal(err)
	}
	paths := []string{field.Tag.Get("prm")}
	if node == "mgir_ext" {
		paths[0] = generalInfoNames[field.Name]
	} else if pattern := paths[0]; strings.Contains(pattern, "%d") {
		paths, width = nil, width/field.Type.Len()
		for i := range field.Type.Len() {
			paths = append(paths, fmt.Sprintf(pattern, i))
		}
	}
	for i, path := range paths {
		wantOffset, wantWidth := all.place(node, path)
		wantWidth = min(wantWidth, 8*(mlxreg.BlockSize-mlxreg.PageOffset)-wantOffset) // we read one block
		if offset+i*width != wantOffset || width != wantWidth {
			t.Errorf("%s %s is at %d,%d, but %q at %d,%d", node, field.Name, offset+i*width, width, path, wantOffset, wantWidth)
		}
	}
}

func TestFanRegistersAreMstflints(t *testing.T) {
	all := readTable(t, "switch") // adapters have no fans
	for name, register := range map[string]struct {
		id    ibmad.Modifier
		value any
	}{
		"MFCR": {mlxreg.IDMFCR, mlxreg.MFCR{}}, "MFSM": {mlxreg.IDMFSM, mlxreg.MFSM{}},
		"MFSL": {mlxreg.IDMFSL, mlxreg.MFSL{}}, "FORE": {mlxreg.IDFORE, mlxreg.FORE{}},
	} {
		ids := "," + all.field("access_reg_summary_ctrl_ext", "id").Enum + ","
		if !strings.Contains(ids, fmt.Sprintf(",%s=%#x,", name, register.id)) {
			t.Errorf("%s is not register %#x", name, register.id)
		}
		for field := range reflect.TypeOf(register.value).Fields() {
			if field.IsExported() {
				checkField(t, all, strings.ToLower(name)+"_ext", field)
			}
		}
	}
}

func TestCodesAreMstflints(t *testing.T) {
	eachTable(t, func(t *testing.T, all *table) { //nolint:thelper // it is the test
		for where, codes := range map[[2]string]map[string]any{
			{"access_reg_summary_ctrl_ext", "id"}: {
				"PPCNT": mlxreg.IDPPCNT, "PDDR": mlxreg.IDPDDR, "MTCAP": mlxreg.IDMTCAP, "MTMP": mlxreg.IDMTMP, "MSGI": mlxreg.IDMSGI,
			},
			{"pddr_reg_ext", "page_select"}: {
				"Troubleshooting_info_page": mlxreg.PageStatus, "Module_info_page": mlxreg.PageModule, "link_down_info": mlxreg.PageLinkDown,
			},
			{"pddr_reg_ext", "module_info_ext"}: {"uW": mlxreg.Microwatts},
			{"ppcnt_reg_ext", "grp"}:            {"Physical_Layer_Statistical_Counters": mlxreg.GroupBitErrors},
			{"ppcnt_reg_ext", "pnat"}:           {"IB_port_number": mlxreg.ByIBNumber},
			{"pddr_module_info_ext", "cable_type"}: {
				"Active_cable": uint8(mlx.ActiveCable), "Optical_Module": uint8(mlx.Transceiver),
				"Passive_copper_cable": uint8(mlx.PassiveCopper), "Cable_unplugged": mlxreg.Unplugged,
			},
			{"pddr_link_down_info_page_ext", "down_blame"}: {"Local_phy": uint8(mlx.LocalSide), "Remote_phy": uint8(mlx.RemoteSide)},
			{"pddr_link_down_info_page_ext", "local_reason_opcode"}: {
				"Unknown_reason": uint8(mlx.DownUnknown), "Hi_SER_or_Hi_BER": uint8(mlx.DownBitErrors),
				"Down_by_management_command": uint8(mlx.DownByCommand),
				"Cable_was_unplugged":        uint8(mlx.DownUnplugged), "Thermal_shutdown": uint8(mlx.DownOverheated),
			},
		} {
			enum := "," + all.field(where[0], where[1]).Enum + ","
			for name, code := range codes {
				if !strings.Contains(enum, fmt.Sprintf(",%s=%#x,", name, code)) {
					t.Errorf("%v has no %s=%#x", where, name, code)
				}
			}
		}
	})
}
