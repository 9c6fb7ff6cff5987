package main

import (
	"go/ast"
	"go/parser"
	"go/token"
	"go/types"
	"io/fs"
	"os"
	"path"
	"path/filepath"
	"slices"
	"strconv"
	"strings"
	"testing"

	"github.com/pipectl/pipectl/runner/testutil"
)

const module = "github.com/pipectl/pipectl/"

// layers lists the top-level directories. Each may import only those after it.
var layers = []string{"cmd", "runner", "plugins", "pipelines", "schema"}

const kafkaPackage = "pipelines/connectors/kafka"

// packageOrders lists packages within a layer. Each may import only those after it in its list.
var packageOrders = [][]string{
	{"runner/pipelinetest", "runner", "runner/stage", "runner/watermark", "runner/stats", "runner/state"},
	{"runner/stage", "runner/plan"},
	{"runner/stage", "runner/ack"},
	{"runner/stage", "runner/outcome"},
	{"runner", "runner/backend", "runner/state"},
	{"pipelines/steps/aggregate", "pipelines/stateful", "pipelines", "pipelines/expression", "pipelines/record"},
	{kafkaPackage + "/lookup", kafkaPackage, kafkaPackage + "/backend", kafkaPackage + "/consumer", kafkaPackage + "/client"},
	{kafkaPackage + "/backend", kafkaPackage + "/changelog", kafkaPackage + "/client"},
}

// testPackages, with their subpackages, are imported only by tests and by each other.
var testPackages = []string{"runner/testutil", "runner/conformance", "pipelines/stateful/statefultest", "pipelines/queue/jobstore/storetest"}

// maxFilesPerType limits the files that declare the methods of one type.
const maxFilesPerType = 5

// Tests are exempt: they join packages as main does.
func TestImportsRunOneWay(t *testing.T) {
	visitSourceFiles(t, parser.ImportsOnly, func(filePath string, file *ast.File) {
		for _, spec := range file.Imports {
			importPath, _ := strconv.Unquote(spec.Path.Value)
			if imported, ok := strings.CutPrefix(importPath, module); ok {
				if rule := findViolatedRule(path.Dir(filePath), imported); rule != "" {
					t.Errorf("%s imports %s, but %s", filePath, imported, rule)
				}
			}
		}
	})
}

func TestImportRulesRejectViolations(t *testing.T) {
	for _, violation := range [][2]string{
		{"pipelines", "runner"},
		{"cmd/pipectl", "runner/testutil/sqltest"},
		{"cmd/pipectl", "runner/conformance"},
		{"runner", "runner/tools/harness"},
		{"runner", kafkaPackage},
		{"runner/stage", "pipelines/steps/aggregate"},
		{"runner/stage", "pipelines/stateful"},
		{"runner/plan", "runner/stage"},
		{"pipelines/connectors/sql", "pipelines/connectors/file"},
		{kafkaPackage + "/consumer", kafkaPackage + "/backend"},
	} {
		if findViolatedRule(violation[0], violation[1]) == "" {
			t.Errorf("expected a rule against %s importing %s", violation[0], violation[1])
		}
	}
}

func TestMethodsOfATypeAreInFewFiles(t *testing.T) {
	filesByType := map[string][]string{}
	visitSourceFiles(t, parser.SkipObjectResolution, func(filePath string, file *ast.File) {
		for _, declaration := range file.Decls {
			if method, ok := declaration.(*ast.FuncDecl); ok && method.Recv != nil {
				receiver, _, _ := strings.Cut(types.ExprString(method.Recv.List[0].Type), "[")
				typeName := path.Dir(filePath) + "." + strings.TrimPrefix(receiver, "*")
				filesByType[typeName] = append(filesByType[typeName], path.Base(filePath))
			}
		}
	})
	for typeName, files := range filesByType {
		if files = slices.Compact(files); len(files) > maxFilesPerType {
			t.Errorf("%s has methods in %d files, expected at most %d: %v", typeName, len(files), maxFilesPerType, files)
		}
	}
}

// visitSourceFiles parses every Go file of the layers, except tests. filePath is relative to the repository.
func visitSourceFiles(t *testing.T, mode parser.Mode, visit func(filePath string, file *ast.File)) {
	t.Helper()
	for _, layer := range layers {
		testutil.RequireNoError(t, fs.WalkDir(os.DirFS(repository), layer, func(filePath string, _ fs.DirEntry, err error) error {
			if err != nil || !strings.HasSuffix(filePath, ".go") || strings.HasSuffix(filePath, "_test.go") {
				return err
			}
			file, err := parser.ParseFile(token.NewFileSet(), filepath.Join(repository, filePath), nil, mode)
			if err == nil {
				visit(filePath, file)
			}
			return err
		}))
	}
}

func findViolatedRule(from, to string) string {
	for _, order := range packageOrders {
		if index := slices.Index(order, from); index >= 0 && slices.Contains(order[:index], to) {
			return "imports run " + strings.Join(order, " -> ")
		}
	}
	switch {
	case isWithin(to, "runner/tools") && !isWithin(from, "runner/tools"):
		return "the tools are separate programs"
	case isTestPackage(to) && !isTestPackage(from):
		return "only tests import test packages"
	case getLayer(from) > getLayer(to):
		return "imports run " + strings.Join(layers, " -> ")
	case isWithin(from, "runner") && !isTestPackage(from) && (isWithin(to, "pipelines/steps") || isWithin(to, "pipelines/stateful")):
		return "the engine uses steps only through their contracts"
	case getConnector(to) == "" || getConnector(to) == getConnector(from):
		return ""
	case getConnector(from) != "":
		return "connectors do not import each other"
	case !isWithin(from, "cmd") && !isTestPackage(from) && !isWithin(from, "runner/tools/bench"):
		return "only programs and test packages import connectors"
	}
	return ""
}

func isWithin(pkg, parent string) bool { return strings.HasPrefix(pkg+"/", parent+"/") }

func isTestPackage(pkg string) bool {
	return slices.ContainsFunc(testPackages, func(parent string) bool { return isWithin(pkg, parent) })
}

func getLayer(pkg string) int {
	return slices.IndexFunc(layers, func(layer string) bool { return isWithin(pkg, layer) })
}

func getConnector(pkg string) string {
	below, ok := strings.CutPrefix(pkg, "pipelines/connectors/")
	if !ok {
		return ""
	}
	name, _, _ := strings.Cut(below, "/")
	return name
}
