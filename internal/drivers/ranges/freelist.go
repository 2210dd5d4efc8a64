package ranges

import (
	"math/big"
	"net/netip"
	"sort"

	"go4.org/netipx"
	"k8s.io/utils/third_party/forked/golang/btree"
)

const btreeDegree = 16

// freeList finds the lowest free IP of one family of one class. A cursor passes
// each used IP once, and the IPs freed behind it are kept in order. So neither
// the size of the ranges nor how full they are adds to the cost of an IP.
type freeList struct {
	runs []netipx.IPRange
	// size counts the IPs of the runs, and used, which the allocator keeps, those of them that are in use.
	size *big.Int
	used int64
	// cursor is the lowest IP not looked at yet, in runs[run].
	cursor netip.Addr
	run    int
	freed  *btree.BTree[netip.Addr]
}

func newFreeList(runs []netipx.IPRange) *freeList {
	l := &freeList{runs: runs, size: sizeOf(runs), freed: btree.New(btreeDegree, netip.Addr.Less)}
	if len(runs) > 0 {
		l.cursor = runs[0].From()
	}
	return l
}

// take returns an IP that is not in use, and does not return it again until giveBack.
func (l *freeList) take(inUse func(netip.Addr) bool) (netip.Addr, bool) {
	for l.freed.Len() > 0 {
		if ip, _ := l.freed.DeleteMin(); !inUse(ip) {
			return ip, true
		}
	}
	for l.run < len(l.runs) {
		ip := l.cursor
		if ip != l.runs[l.run].To() {
			l.cursor = ip.Next()
		} else if l.run++; l.run < len(l.runs) {
			l.cursor = l.runs[l.run].From()
		}
		if !inUse(ip) {
			return ip, true
		}
	}
	return netip.Addr{}, false
}

// giveBack takes an IP of these ranges that is no longer in use.
func (l *freeList) giveBack(ip netip.Addr) {
	if l.run == len(l.runs) || ip.Less(l.cursor) {
		l.freed.ReplaceOrInsert(ip)
	}
}

func (l *freeList) has(ip netip.Addr) bool {
	i := sort.Search(len(l.runs), func(i int) bool { return !l.runs[i].To().Less(ip) })
	return i < len(l.runs) && l.runs[i].Contains(ip)
}
