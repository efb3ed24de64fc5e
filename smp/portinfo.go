package smp

import (
	"slices"

	"github.com/ibkit/ibkit/ibmad"
)

// PortInfo holds a port's address, state and settings (IBA 14.2.5.6). Its
// modifier is the port's number. A switch has its LID and its capabilities in
// port 0 alone. The speed is spread over several fields: see [Port.Link]. To
// change a field, start from [PortInfo.Unchanged].
//
//ib:wire size=64 id=0x0015
type PortInfo struct {
	MKey                         ibmad.Key          `ib:"0,64"`
	GIDPrefix                    ibmad.SubnetPrefix `ib:"64,64"`
	LID                          ibmad.LID          `ib:"128,16"`
	SMLID                        ibmad.LID          `ib:"144,16"`
	Capabilities                 Capabilities       `ib:"160,32"`
	DiagCode                     uint16             `ib:"192,16"`
	MKeyLeasePeriod              uint16             `ib:"208,16"` // seconds
	LocalPort                    ibmad.PortNum      `ib:"224,8"`  // by which the request entered the node
	LinkWidthEnabled             Width              `ib:"232,8"`
	LinkWidthSupported           Width              `ib:"240,8"`
	LinkWidthActive              Width              `ib:"248,8"`
	LinkSpeedSupported           uint8              `ib:"256,4"`
	State                        PortState          `ib:"260,4"`
	PhysState                    PhysState          `ib:"264,4"`
	LinkDownDefaultState         PhysState          `ib:"268,4"`
	MKeyProtectBits              uint8              `ib:"272,2"`
	LMC                          ibmad.LMC          `ib:"277,3"`
	LinkSpeedActive              uint8              `ib:"280,4"`
	LinkSpeedEnabled             uint8              `ib:"284,4"`
	NeighborMTU                  ibmad.MTU          `ib:"288,4"`
	SMSL                         ibmad.SL           `ib:"292,4"`
	VLCap                        VLCount            `ib:"296,4"`
	InitType                     uint8              `ib:"300,4"`
	VLHighLimit                  uint8              `ib:"304,8"` // units of 4,096 bytes; 255 is no limit
	VLArbHighCap                 uint8              `ib:"312,8"` // entries
	VLArbLowCap                  uint8              `ib:"320,8"` // entries
	InitTypeReply                uint8              `ib:"328,4"`
	MTUCap                       ibmad.MTU          `ib:"332,4"`
	VLStallCount                 uint8              `ib:"336,3"`
	HOQLife                      uint8              `ib:"339,5"`
	OperationalVLs               VLCount            `ib:"344,4"`
	PartitionEnforcementInbound  bool               `ib:"348,1"`
	PartitionEnforcementOutbound bool               `ib:"349,1"`
	FilterRawInbound             bool               `ib:"350,1"`
	FilterRawOutbound            bool               `ib:"351,1"`
	MKeyViolations               uint16             `ib:"352,16"`
	PKeyViolations               uint16             `ib:"368,16"`
	QKeyViolations               uint16             `ib:"384,16"`
	GUIDCap                      uint8              `ib:"400,8"`
	ClientReregister             bool               `ib:"408,1"`
	MulticastPKeyTrapSuppression uint8              `ib:"409,2"`
	SubnetTimeout                uint8              `ib:"411,5"` // 4.096 µs × 2^value
	RespTimeValue                uint8              `ib:"419,5"` // 4.096 µs × 2^value
	LocalPhyErrors               uint8              `ib:"424,4"`
	OverrunErrors                uint8              `ib:"428,4"`
	MaxCreditHint                uint16             `ib:"432,16"`
	LinkSpeedExt2Active          uint8              `ib:"449,2"`
	LinkSpeedExt2Supported       uint8              `ib:"451,2"`
	LinkSpeedExt2Enabled         uint8              `ib:"453,3"`
	LinkRoundTripLatency         uint32             `ib:"456,24"` // units of 4 ns
	Capabilities2                Capabilities2      `ib:"480,16"`
	LinkSpeedExtActive           uint8              `ib:"496,4"`
	LinkSpeedExtSupported        uint8              `ib:"500,4"`
	LinkSpeedExtEnabled          uint8              `ib:"507,5"`
	reserved                     [4]byte
}

// Unchanged returns a copy that a Set can send back without touching the link:
// its states and its enabled widths and speeds are zero, which means "no change".
func (v *PortInfo) Unchanged() PortInfo {
	same := *v
	same.State, same.PhysState, same.LinkDownDefaultState = 0, 0, 0
	same.LinkWidthEnabled = 0 // OperationalVLs stays: ibsim would store a zero
	same.LinkSpeedEnabled, same.LinkSpeedExtEnabled, same.LinkSpeedExt2Enabled = 0, 0, 0
	same.ClientReregister = false
	return same
}

// Capabilities is the CapabilityMask of [PortInfo].
type Capabilities uint32

// Bits of [Capabilities].
const (
	CapIsSM           Capabilities = 1 << 1
	CapSLMapping      Capabilities = 1 << 6
	CapSMDisabled     Capabilities = 1 << 10
	CapSystemGUID     Capabilities = 1 << 11
	CapExtendedSpeeds Capabilities = 1 << 14
	CapCapabilities2  Capabilities = 1 << 15
)

// Has reports whether all of the given bits are set.
func (c Capabilities) Has(bits Capabilities) bool { return c&bits == bits }

// Capabilities2 is the CapabilityMask2 of [PortInfo]. It counts only with [CapCapabilities2].
type Capabilities2 uint16

// Bits of [Capabilities2].
const (
	Cap2PortInfoExtended Capabilities2 = 1 << 1
	Cap2Width2x          Capabilities2 = 1 << 4
	Cap2HDR              Capabilities2 = 1 << 5
	Cap2NDR              Capabilities2 = 1 << 10
	Cap2ExtendedSpeeds2  Capabilities2 = 1 << 11
	Cap2XDR              Capabilities2 = 1 << 12
)

// Has reports whether all of the given bits are set.
func (c Capabilities2) Has(bits Capabilities2) bool { return c&bits == bits }

// PortState is the logical state of a port. Zero means "no change" in a Set,
// and in a [Subnet] that the state is not known.
type PortState uint8

// The logical states.
const (
	StateDown PortState = iota + 1
	StateInit
	StateArmed
	StateActive
)

// String returns the IBA's name for the state.
func (s PortState) String() string {
	return nameOf(s, "PortState", "", "Down", "Initialize", "Armed", "Active")
}

// MarshalText returns the same text as [PortState.String].
func (s PortState) MarshalText() ([]byte, error) { return []byte(s.String()), nil }

// PhysState is the physical state of a port. Zero means "no change" in a Set,
// and in a [Subnet] that the state is not known.
type PhysState uint8

// The physical states.
const (
	PhysSleep PhysState = iota + 1
	PhysPolling
	PhysDisabled
	PhysTraining
	PhysLinkUp
	PhysErrorRecovery
	PhysTest
)

// String returns the IBA's name for the state.
func (s PhysState) String() string {
	return nameOf(s, "PhysState", "", "Sleep", "Polling", "Disabled", "PortConfigurationTraining",
		"LinkUp", "LinkErrorRecovery", "PhyTest")
}

// MarshalText returns the same text as [PhysState.String].
func (s PhysState) MarshalText() ([]byte, error) { return []byte(s.String()), nil }

// VLCount is the code for a number of data VLs.
type VLCount uint8

// The codes, named for the number of data VLs.
const (
	VLs1 VLCount = iota + 1
	VLs2
	VLs4
	VLs8
	VLs15
)

// VLs returns the number of data VLs, or 0 if the code is unknown.
func (c VLCount) VLs() int {
	if c < VLs1 || c > VLs15 {
		return 0
	}
	return min(1<<(c-1), 15)
}

// String returns the range of data VLs, such as "VL0-7".
func (c VLCount) String() string {
	return nameOf(c, "VLCount", "", "VL0", "VL0-1", "VL0-3", "VL0-7", "VL0-14")
}

// MarshalText returns the same text as [VLCount.String].
func (c VLCount) MarshalText() ([]byte, error) { return []byte(c.String()), nil }

// PortInfoExtended holds a port's forward error correction modes (IBA 14.2.5.19).
// Its modifier is the port's number. A port has it with [Cap2PortInfoExtended].
//
//ib:wire size=64 id=0x0033
type PortInfoExtended struct {
	CapabilityMask      uint32 `ib:"0,32"`
	FECModeActive       uint16 `ib:"32,16"`
	FDRFECModeSupported uint16 `ib:"48,16"`
	FDRFECModeEnabled   uint16 `ib:"64,16"`
	EDRFECModeSupported uint16 `ib:"80,16"`
	EDRFECModeEnabled   uint16 `ib:"96,16"`
	HDRFECModeSupported uint16 `ib:"112,16"`
	HDRFECModeEnabled   uint16 `ib:"128,16"`
	NDRFECModeSupported uint16 `ib:"144,16"`
	NDRFECModeEnabled   uint16 `ib:"160,16"`
	reserved            [42]byte
}

// MellanoxPortInfo is Mellanox's extended PortInfo, the only place that tells
// FDR10 from QDR: bit 0 of each speed field. Its modifier is the port's number.
//
//ib:wire size=64 id=0xff90
type MellanoxPortInfo struct {
	StateChangeEnable  uint8 `ib:"24,8"`
	LinkSpeedSupported uint8 `ib:"56,8"`
	LinkSpeedEnabled   uint8 `ib:"88,8"`
	LinkSpeedActive    uint8 `ib:"120,8"`
	reserved           [60]byte
}

// hasMellanoxPortInfo reports whether n is one of the devices that can run FDR10.
// Others may use the attribute's ID for something else.
func (n *Node) hasMellanoxPortInfo() bool {
	has := func(ids [2]uint16) bool { return ids[0] <= n.DeviceID && n.DeviceID <= ids[1] }
	return slices.ContainsFunc(mellanoxDevices, has) || n.VendorID == bull && slices.ContainsFunc(bullDevices, has)
}

// The vendor IDs under which NVIDIA's devices are sold.
const (
	mellanox = 0x02c9
	bull     = 0x119f
)

// Ranges of device IDs: adapters from ConnectX-3 to ConnectX-6, and switches
// from SwitchX to Quantum.
var (
	mellanoxDevices = [][2]uint16{
		{0x1003, 0x101b}, {0xa2d2, 0xa2d2}, {0xc738, 0xc73b}, {0xc839, 0xc839},
		{0xcb20, 0xcb20}, {0xcf08, 0xcf09}, {0xd2f0, 0xd2f0},
	}
	bullDevices = [][2]uint16{
		{0x1b02, 0x1b02}, {0x1b33, 0x1b33}, {0x1b40, 0x1b41}, {0x1b50, 0x1b50}, {0x1b60, 0x1b61},
		{0x1b73, 0x1b73}, {0x1b83, 0x1b83}, {0x1b93, 0x1b94}, {0x1ba0, 0x1ba0}, {0x1bb4, 0x1bb5},
		{0x1bc4, 0x1bc6}, {0x1bd0, 0x1bd5}, {0x1bf0, 0x1bf0},
	}
)
