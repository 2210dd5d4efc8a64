package compat

import (
	"fmt"
	"go/ast"
	"go/build"
	"go/parser"
	"go/token"
	"go/types"
	"path"
	"path/filepath"
	"slices"
	"strconv"
)

// declaration is an exported name of a package.
type declaration struct {
	// kind is type, const or var. A function counts as a var, which callers cannot tell from it.
	kind token.Token
	// aliasOf is the import path and the name that it stands for, if it is no more than that.
	aliasOf string
}

// missingAliases lists the names of the released package that the current one does not forward to the import path.
func missingAliases(releasedDir, currentDir, importPath string) ([]string, error) {
	before, err := declarationsIn(releasedDir)
	if err != nil {
		return nil, err
	}
	now, err := declarationsIn(currentDir)
	if err != nil {
		return nil, err
	}
	var missing []string
	for name, old := range before {
		if now[name] != (declaration{kind: old.kind, aliasOf: importPath + "." + name}) {
			missing = append(missing, fmt.Sprint(old.kind, " ", name))
		}
	}
	slices.Sort(missing)
	return missing, nil
}

func declarationsIn(dir string) (map[string]declaration, error) {
	pkg, err := build.ImportDir(dir, 0)
	if err != nil {
		return nil, err
	}
	found := map[string]declaration{}
	for _, name := range pkg.GoFiles {
		file, err := parser.ParseFile(token.NewFileSet(), filepath.Join(dir, name), nil, parser.SkipObjectResolution)
		if err != nil {
			return nil, err
		}
		for _, decl := range file.Decls {
			switch decl := decl.(type) {
			case *ast.FuncDecl:
				if decl.Recv == nil && decl.Name.IsExported() {
					found[decl.Name.Name] = declaration{kind: token.VAR}
				}
			case *ast.GenDecl:
				for _, spec := range decl.Specs {
					addSpec(found, file, decl.Tok, spec)
				}
			}
		}
	}
	return found, nil
}

func addSpec(found map[string]declaration, file *ast.File, kind token.Token, spec ast.Spec) {
	add := func(name *ast.Ident, value ast.Expr) {
		if name.IsExported() {
			found[name.Name] = declaration{kind: kind, aliasOf: importedName(file, value)}
		}
	}
	switch spec := spec.(type) {
	case *ast.TypeSpec:
		if spec.Assign.IsValid() {
			add(spec.Name, spec.Type)
		} else {
			add(spec.Name, nil)
		}
	case *ast.ValueSpec:
		for i, name := range spec.Names {
			if spec.Type == nil && len(spec.Values) == len(spec.Names) {
				add(name, spec.Values[i])
			} else {
				add(name, nil)
			}
		}
	}
}

// importedName turns pkg.Name into the import path and the name, and anything else into "".
func importedName(file *ast.File, value ast.Expr) string {
	selector, ok := value.(*ast.SelectorExpr)
	if !ok {
		return ""
	}
	for _, imported := range file.Imports {
		importPath, _ := strconv.Unquote(imported.Path.Value) // The parser has accepted it.
		if imported.Name == nil && path.Base(importPath) == types.ExprString(selector.X) {
			return importPath + "." + selector.Sel.Name
		}
	}
	return ""
}
