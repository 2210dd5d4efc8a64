package rangedriver

import (
	"net/netip"
	"sort"

	"go4.org/netipx"
	"k8s.io/utils/third_party/forked/golang/btree"
)

const btreeDegree = 16

// stock finds the lowest free IP of one family of one class. A cursor passes
// each used IP once, and the IPs freed behind it are kept in order. So neither
// the size of the ranges nor how full they are adds to the cost of an IP.
type stock struct {
	runs []netipx.IPRange
	// cursor is the lowest IP not looked at yet, in runs[run].
	cursor netip.Addr
	run    int
	freed  *btree.BTree[netip.Addr]
}

func newStock(runs []netipx.IPRange) *stock {
	s := &stock{runs: runs, freed: btree.New(btreeDegree, netip.Addr.Less)}
	if len(runs) > 0 {
		s.cursor = runs[0].From()
	}
	return s
}

// take returns an IP that is not in use, and does not return it again until giveBack.
func (s *stock) take(inUse func(netip.Addr) bool) (netip.Addr, bool) {
	for s.freed.Len() > 0 {
		if ip, _ := s.freed.DeleteMin(); !inUse(ip) {
			return ip, true
		}
	}
	for s.run < len(s.runs) {
		ip := s.cursor
		if ip != s.runs[s.run].To() {
			s.cursor = ip.Next()
		} else if s.run++; s.run < len(s.runs) {
			s.cursor = s.runs[s.run].From()
		}
		if !inUse(ip) {
			return ip, true
		}
	}
	return netip.Addr{}, false
}

// giveBack takes an IP of these ranges that is no longer in use.
func (s *stock) giveBack(ip netip.Addr) {
	if s.run == len(s.runs) || ip.Less(s.cursor) {
		s.freed.ReplaceOrInsert(ip)
	}
}

func (s *stock) has(ip netip.Addr) bool {
	i := sort.Search(len(s.runs), func(i int) bool { return !s.runs[i].To().Less(ip) })
	return i < len(s.runs) && s.runs[i].Contains(ip)
}
