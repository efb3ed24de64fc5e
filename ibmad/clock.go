package ibmad

import (
	"container/heap"
	"time"
)

// clock runs the timeouts of calls. It has one timer for all calls, since nearly
// every alarm is unset long before it is due. The client's mutex guards it.
type clock struct {
	started time.Time
	alarms  alarms
	onTimer func()        // calls ring
	timer   *time.Timer   // nil until there is an alarm: a running timer keeps the client in memory
	due     time.Duration // when it fires, or 0 if it is not set
}

// alarm is a call's entry in the clock.
type alarm struct {
	due      time.Duration // since the clock started
	onAlarm  func(*call)   // nil unless it is set
	position int           // in the heap
}

// set arranges for then to be called after d. It replaces the call's earlier alarm.
func (k *clock) set(c *call, d time.Duration, then func(*call)) {
	k.unset(c)
	c.due, c.onAlarm = time.Since(k.started)+d, then
	heap.Push(&k.alarms, c)
	k.wind()
}

func (k *clock) unset(c *call) {
	if c.onAlarm != nil {
		c.onAlarm = nil
		heap.Remove(&k.alarms, c.position)
	}
}

// wind makes sure that the timer fires no later than the first alarm is due.
func (k *clock) wind() {
	if len(k.alarms) == 0 || k.due != 0 && k.due <= k.alarms[0].due {
		return
	}
	k.due = k.alarms[0].due
	if left := k.due - time.Since(k.started); k.timer == nil {
		k.timer = time.AfterFunc(left, k.onTimer)
	} else {
		k.timer.Reset(left)
	}
}

// ring runs the alarms that are due.
func (k *clock) ring() {
	for now := time.Since(k.started); len(k.alarms) > 0 && k.alarms[0].due <= now; {
		c := k.alarms[0]
		then := c.onAlarm
		k.unset(c)
		then(c)
	}
	k.due = 0
	k.wind()
}

// alarms is a heap of calls, with the first that is due on top.
type alarms []*call

func (a alarms) Len() int           { return len(a) }
func (a alarms) Less(i, j int) bool { return a[i].due < a[j].due }

func (a alarms) Swap(i, j int) {
	a[i], a[j] = a[j], a[i]
	a[i].position, a[j].position = i, j
}

func (a *alarms) Push(x any) {
	c, _ := x.(*call)
	c.position, *a = len(*a), append(*a, c)
}

func (a *alarms) Pop() any {
	last := len(*a) - 1
	c := (*a)[last]
	(*a)[last], *a = nil, (*a)[:last]
	return c
}
