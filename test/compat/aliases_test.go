package compat

import (
	"os"
	"path/filepath"
	"testing"

	. "github.com/onsi/gomega"
)

func TestMissingAliases(t *testing.T) {
	for _, c := range []struct {
		released, current string
		want              []string
	}{
		{`type T int; func (T) M() {}; type hidden int`, `type T = home.T`, nil},
		{`type T int`, `type T home.T`, []string{"type T"}},
		{`type T int`, `type T = other.T`, []string{"type T"}},
		{`const A, B = 1, 2`, `const A, B = home.A, home.A`, []string{"const B"}},
		{`const A = 1`, `var A = home.A`, []string{"const A"}},
		{`const A = 1`, `const A int8 = home.A`, []string{"const A"}},
		{`func F() {}; var V int`, `var F = home.F`, []string{"var V"}},
	} {
		t.Run(c.current, func(t *testing.T) {
			g := NewWithT(t)
			write := func(declarations string) string {
				dir := t.TempDir()
				source := `package p; import ("example.com/home"; "example.com/other"); ` + declarations
				g.Expect(os.WriteFile(filepath.Join(dir, "p.go"), []byte(source), 0o600)).To(Succeed())
				return dir
			}
			g.Expect(missingAliases(write(c.released), write(c.current), "example.com/home")).To(Equal(c.want))
		})
	}
}
