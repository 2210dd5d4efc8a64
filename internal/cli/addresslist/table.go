package addresslist

import (
	"errors"
	"fmt"
	"regexp"
	"slices"
	"strings"

	"sdn.cozystack.io/address-controller/api/v1alpha1"
)

const maxComplaints = 10

var (
	hasAddress = regexp.MustCompile(`\d+\.\d+\.\d+\.\d|[\da-fA-F]::`)
	// continuation is the rest of a range or a CIDR, in the cells after an address.
	continuation = regexp.MustCompile(`(?i)^(/ ?\d+\b|([-–—~]|to|through|\.\.+) ?\d)`)
	prefixHeader = regexp.MustCompile(`(?i)prefix|mask|cidr|bits`)
	number       = regexp.MustCompile(`^\d+$`)

	// errSpaces marks a cell that would make sense if it were split at its spaces.
	errSpaces = errors.New("is not one IP, CIDR or range")
)

// table is a list that has been split into cells.
type table struct {
	rows   []row
	column int
	// chosen is set if the user gave the column, and spaced if spaces separate the cells.
	chosen, spaced bool
}

func (t table) read() (List, error) {
	var list List
	var complaints []error
	var header, first row
	for _, r := range t.rows {
		parsed, isData, err := t.readRow(r, header, first.line != 0)
		if (isData || err != nil) && first.line == 0 {
			first = r
		}
		switch {
		case err != nil:
			complaints = append(complaints, fmt.Errorf("line %d: %w", r.line, err))
		case isData && t.chosen && t.spaced && len(r.cells) != len(first.cells):
			complaints = append(complaints, fmt.Errorf("line %d: has not as many cells as line %d: separate them by commas", r.line, first.line))
		case isData:
			list.Ranges = append(list.Ranges, parsed)
		case first.line == 0:
			header = r
			if cell := t.cell(r); slices.ContainsFunc(r.cells, hasAddress.MatchString) || cell != "" && number.MatchString(cell[:1]) {
				list.Titles = append(list.Titles, r.line)
			}
		case !t.chosen && slices.ContainsFunc(r.cells, hasAddress.MatchString):
			list.Titles = append(list.Titles, r.line)
		}
	}
	if len(complaints) == 0 && firstCoversLater(list.Ranges) {
		return list, fmt.Errorf("line %d: covers later lines, and so may be a title: put # before it, or remove those", first.line)
	}
	if more := len(complaints) - maxComplaints; more > 0 {
		complaints = append(complaints[:maxComplaints], fmt.Errorf("and %d more lines", more))
	}
	return list, errors.Join(complaints...)
}

func firstCoversLater(ranges []v1alpha1.Range) bool {
	return len(ranges) > 1 && slices.ContainsFunc(ranges[1:], func(later v1alpha1.Range) bool {
		return later != ranges[0] && !later.First.Less(ranges[0].First) && !ranges[0].Last.Less(later.Last) && ranges[0].First != ranges[0].Last
	})
}

// cell returns what should be a row's address. For a row that is too short, that is all its text.
func (t table) cell(r row) string {
	if t.column < len(r.cells) {
		return r.cells[t.column]
	}
	return strings.Join(r.cells, "")
}

func (t table) readRow(r, header row, pastHeader bool) (parsed v1alpha1.Range, isData bool, err error) {
	if err := t.checkOtherCells(r); err != nil {
		return parsed, false, err
	}
	cell := t.cell(r)
	parsed, err = v1alpha1.ParseRange(cell)
	switch words := strings.Fields(cell); {
	case err == nil:
	case cell == "" || !pastHeader && !addressLike.MatchString(cell):
		return parsed, false, nil
	case len(words) > 1 && isRange(words[0]) && !t.spaced:
		return parsed, false, fmt.Errorf("%.60q %w", cell, errSpaces)
	default:
		return parsed, false, err
	}
	next := t.column + 1
	if next < len(r.cells) && (continuation.MatchString(strings.Join(r.cells[next:], " ")) && (t.spaced || strings.HasPrefix(r.cells[next], "/")) ||
		next < len(header.cells) && prefixHeader.MatchString(header.cells[next]) && number.MatchString(r.cells[next])) {
		return parsed, false, errors.New("what follows the address may be part of it: write FIRST-LAST in full, or IP/BITS, in one cell")
	}
	return parsed, true, nil
}

func (t table) checkOtherCells(r row) error {
	for i, cell := range r.cells {
		if _, later, _ := strings.Cut(cell, "\n"); hasAddress.MatchString(later) {
			return errors.New("a quoted cell runs on over lines that have addresses: close the quote, or put the cell on one line")
		}
		if i != t.column && !t.chosen && (isRange(cell) || addressLike.MatchString(cell) && hasAddress.MatchString(cell) && !strings.Contains(cell, " ")) {
			return fmt.Errorf("columns %d and %d both hold addresses: choose one with --column", min(i, t.column)+1, max(i, t.column)+1)
		}
	}
	return nil
}
