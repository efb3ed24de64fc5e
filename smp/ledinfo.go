package smp

// LEDInfo is the state of the LED by which people find a node (IBA 14.2.5.15).
//
//ib:wire size=4 id=0x0031
type LEDInfo struct {
	On       bool `ib:"0,1"`
	reserved [4]byte
}
