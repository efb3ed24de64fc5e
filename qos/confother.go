package qos

import (
	"regexp"
	"strings"
	"sync"

	"github.com/ibkit/ibkit/internal/cnumber"
	"github.com/ibkit/ibkit/smp"
)

const policyOption = "qos_policy_file"

// ManagerOptions is the options of an opensm.conf that change no QoS table, and yet
// decide which SLs and VLs are used. Each is zero if the file does not set it.
type ManagerOptions struct {
	PolicyFile    string      // qos_policy_file
	PartitionFile string      // partition_config_file
	RoutingEngine string      // routing_engine: a list, of which OpenSM takes the first that works
	MaxVLs        smp.VLCount // max_op_vls
}

func (m *ManagerOptions) set(option, value string) {
	if value == null {
		value = ""
	}
	switch option {
	case policyOption:
		m.PolicyFile = value
	case "partition_config_file":
		m.PartitionFile = value
	case "routing_engine":
		m.RoutingEngine = value
	case "max_op_vls":
		if code, err := cnumber.Parse(value, 8); err == nil {
			m.MaxVLs = min(smp.VLCount(code), smp.VLs15)
		}
	}
}

// otherOption matches the names of the other options of OpenSM, and of NVIDIA's OpenSM.
// Most are known by their first or last word, so that those of later releases are too.
// It takes a millisecond to compile, which a program should not pay at its start.
var otherOption = sync.OnceValue(func() *regexp.Regexp { return regexp.MustCompile(otherOptions) })

const otherOptions = `^(guid|lmc|daemon|console|perfmgr|m_key|fdr10|reports|standalone|single_thread|` +
	`allow_both_pkeys|connect_roots|disable_multicast|do_mesh_analysis|exit_on_fatal|lash_start_vl|packet_life_time|` +
	`port_profile_switch_nodes|port_shifting|scatter_ports|lids_per_rtr|plugin_name|pqft_structure|` +
	`(sm|sminfo|sa|cc|subnet|sweep|log|force|transaction|event|part|partition|use|max|no|guid|lmc|m_key|console|perfmgr|` +
	`nue|polling|ignore|avoid|keep|suppress|drop|fsync|enable|quasi|routing|consolidate|` +
	`ar|hbf|pfrn|shield|sharp|virt|hm|rtr|dfp|vs|n2n|mlnx|mepi|osm|aguid|offsweep|updn|` +
	`master_sm|default_mcg|key_mgr|override|` +
	`additional|enhanced_qos|fast_recovery|tenants|activity_report)_\w+|` +
	`\w+_(file|lids|dir|config|timeout|threshold|lifetime|stall_count|policy|validation|map_name|` +
	`engine|enabled|action|mode|mask|guids?|threads|threads_num|flags|algorithm|optimization)|\w*congestion_control)$`

// isOtherOption reports whether a line that is not a QoS option still shows that its
// file is an opensm.conf. An unknown name counts if its value is one that only such a
// file has.
func isOtherOption(name, value string) bool {
	return otherOption().MatchString(name) || strings.Contains(name, "_") &&
		(value == "TRUE" || value == "FALSE" || value == null)
}
