// Package mlxreg has the layouts of NVIDIA's registers, which package mlx reads
// and package sim simulates. They are not public, so that no caller can set a bit
// that clears counters. A field's prm tag is its name in mstflint's register
// table.
package mlxreg

import "github.com/ibkit/ibkit/ibmad"

//go:generate go run ../codecgen

// A register is read with a Get of the attribute Access, with the register's ID as
// the modifier. After the vendor key comes a word with the number of a block, and
// then that block of the register. All that we read lies in block 0.
const (
	Access ibmad.AttributeID = 0x0051

	KeySize    = 8   // bytes before any attribute of the class
	HeaderSize = 4   // bytes between the key and the block
	BlockSize  = 220 // bytes
	PageOffset = 8   // bytes of a PDDR or PPCNT before its page

	// StatusNoRegister is the answer for a register that the device does not have.
	StatusNoRegister ibmad.Status = 0x0014
)

// The IDs of the registers.
const (
	IDPPCNT ibmad.Modifier = 0x5008
	IDPDDR  ibmad.Modifier = 0x5031
	IDMFCR  ibmad.Modifier = 0x9001
	IDMFSM  ibmad.Modifier = 0x9003
	IDMFSL  ibmad.Modifier = 0x9004
	IDFORE  ibmad.Modifier = 0x9007
	IDMTCAP ibmad.Modifier = 0x9009
	IDMTMP  ibmad.Modifier = 0x900a
	IDMSGI  ibmad.Modifier = 0x9021
)

// MSGI says which product the device is part of.
//
//ib:wire size=128
type MSGI struct {
	SerialNumber string `ib:"0,192" prm:"serial_number"`
	PartNumber   string `ib:"256,160" prm:"part_number"`
	Revision     string `ib:"448,32" prm:"revision"`
	Name         string `ib:"512,512" prm:"product_name"`
	reserved     [16]byte
}

// MTCAP says which temperature sensors the device has.
//
//ib:wire size=16
type MTCAP struct {
	Count    uint8  `ib:"25,7" prm:"sensor_count"`
	Map      uint64 `ib:"64,64" prm:"sensor_map"` // a bit for each index
	reserved [8]byte
}

// StepsPerDegree is the unit of an [MTMP]'s temperatures.
const StepsPerDegree = 8

// MTMP is one temperature sensor.
//
//ib:wire size=32
type MTMP struct {
	Index        uint16 `ib:"20,12" prm:"sensor_index"`
	Temperature  int16  `ib:"48,16" prm:"temperature"`
	KeepsHighest bool   `ib:"64,1" prm:"mte"`
	ClearHighest bool   `ib:"65,1" prm:"mtr"`
	Highest      int16  `ib:"80,16" prm:"max_temperature"`
	Limit        int16  `ib:"112,16" prm:"temperature_threshold_hi"`
	Name         string `ib:"192,64" prm:"sensor_name_hi..sensor_name_lo"`
	reserved     [17]byte
}

// ByIBNumber is the Numbering of ports that SMPs use. The default is the chip's own.
const ByIBNumber = 1

// PDDR picks a page of a port's diagnostics.
//
//ib:wire size=8
type PDDR struct {
	Port      ibmad.PortNum `ib:"8,8" prm:"local_port"`
	Numbering uint8         `ib:"16,2" prm:"pnat"`
	LightUnit uint8         `ib:"33,2" prm:"module_info_ext"`
	Page      uint8         `ib:"56,8" prm:"page_select"`
	reserved  [6]byte
}

// The pages of a [PDDR].
const (
	PageStatus   = 1
	PageModule   = 3
	PageLinkDown = 6
)

// Microwatts is the LightUnit that asks for µW. Older firmware ignores it, and gives whole dBm.
const Microwatts = 1

// StatusPage says what keeps a link from working.
//
//ib:wire size=212
type StatusPage struct {
	Code     uint16 `ib:"48,16" prm:"status_opcode.pddr_monitor_opcode_ext.monitor_opcode"`
	Message  string `ib:"96,1600" prm:"status_message"` // as much as block 0 holds
	reserved [10]byte
}

// LinkDownPage says why a link last went down.
//
//ib:wire size=12
type LinkDownPage struct {
	Blame        uint8 `ib:"28,4" prm:"down_blame"`
	LocalReason  uint8 `ib:"56,8" prm:"local_reason_opcode"`
	RemoteReason uint8 `ib:"88,8" prm:"remote_reason_opcode"`
	reserved     [10]byte
}

// These are the units of a [ModulePage], and the value of its Cable when no module is plugged in.
const (
	ModuleStepsPerDegree = 256
	StepsPerVolt         = 10000
	Unplugged            = 4
)

// ModulePage describes what is plugged into a port. Its limits are those of alarms.
//
//ib:wire size=144
type ModulePage struct {
	Cable           uint8    `ib:"32,4" prm:"cable_type"`
	Length          uint8    `ib:"40,8" prm:"cable_length"`
	Form            uint8    `ib:"48,8" prm:"cable_identifier"`
	Vendor          string   `ib:"160,128" prm:"vendor_name"`
	PartNumber      string   `ib:"288,128" prm:"vendor_pn"`
	Revision        [4]byte  `ib:"416,32" prm:"vendor_rev"` // NULs come first
	SerialNumber    string   `ib:"480,128" prm:"vendor_sn"`
	Temperature     int16    `ib:"608,16" prm:"temperature"`
	Voltage         uint16   `ib:"624,16" prm:"voltage"`
	Rx              [8]int16 `ib:"640,128" prm:"rx_power_lane%d"`
	Tx              [8]int16 `ib:"768,128" prm:"tx_power_lane%d"`
	TemperatureHigh int16    `ib:"1024,16" prm:"temperature_high_th"`
	TemperatureLow  int16    `ib:"1040,16" prm:"temperature_low_th"`
	VoltageHigh     uint16   `ib:"1056,16" prm:"voltage_high_th"`
	VoltageLow      uint16   `ib:"1072,16" prm:"voltage_low_th"`
	RxHigh          int16    `ib:"1088,16" prm:"rx_power_high_th"`
	RxLow           int16    `ib:"1104,16" prm:"rx_power_low_th"`
	TxHigh          int16    `ib:"1120,16" prm:"tx_power_high_th"`
	TxLow           int16    `ib:"1136,16" prm:"tx_power_low_th"`
	reserved        [38]byte
}

// PPCNT picks a group of a port's counters.
//
//ib:wire size=8
type PPCNT struct {
	Port      ibmad.PortNum `ib:"8,8" prm:"local_port"`
	Numbering uint8         `ib:"16,2" prm:"pnat"`
	Group     uint8         `ib:"26,6" prm:"grp"`
	Clear     bool          `ib:"32,1" prm:"clr"` // works in a Get too
	reserved  [7]byte
}

// GroupBitErrors is the group of a [BitErrorsPage].
const GroupBitErrors = 0x16

// NoErrors is the exponent of a rate that is zero.
const NoErrors = 255

// BitErrorsPage has the physical layer's statistics. A rate is its digit × 10^-exponent.
//
//ib:wire size=132
type BitErrorsPage struct {
	Milliseconds      uint64 `ib:"0,64" prm:"time_since_last_clear_high..time_since_last_clear_low"`
	Bits              uint64 `ib:"64,64" prm:"phy_received_bits_high..phy_received_bits_low"`
	SymbolErrors      uint64 `ib:"128,64" prm:"phy_symbol_errors_high..phy_symbol_errors_low"`
	CorrectedBits     uint64 `ib:"192,64" prm:"phy_corrected_bits_high..phy_corrected_bits_low"`
	RawExponent       uint8  `ib:"784,8" prm:"raw_ber_magnitude"`
	RawDigit          uint8  `ib:"796,4" prm:"raw_ber_coef"`
	EffectiveExponent uint8  `ib:"816,8" prm:"effective_ber_magnitude"`
	EffectiveDigit    uint8  `ib:"828,4" prm:"effective_ber_coef"`
	SymbolExponent    uint8  `ib:"848,8" prm:"symbol_ber_magnitude"`
	SymbolDigit       uint8  `ib:"860,4" prm:"symbol_fec_ber_coef"`
	EffectiveErrors   uint64 `ib:"992,64" prm:"phy_effective_errors_high..phy_effective_errors_low"`
	reserved          [89]byte
}

// IsVendor reports whether a VendorID is that of devices built on NVIDIA's chips.
func IsVendor(id uint32) bool {
	const mellanox, bull = 0x02c9, 0x119f
	return id == mellanox || id == bull
}
