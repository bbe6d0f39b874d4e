package scenario

import (
	"errors"
	"io/fs"
	"os"
	"path/filepath"
	"reflect"
	"slices"
	"strings"

	"github.com/hashicorp/hcl/v2"

	"github.com/tfbisect/tfbisect/internal/sys/textfile"
)

// Load reads the tfbisect.hcl in a module's folder. Without one it returns the empty scenario.
// Mistakes come back with file and line, and errors.As finds their hcl.Diagnostics.
func Load(dir string) (Scenario, error) {
	path := filepath.Join(dir, FileName)
	src, err := textfile.Read(path, textfile.MaxConfig)
	if errors.Is(err, fs.ErrNotExist) {
		return Scenario{}, nil
	}
	if err != nil {
		return Scenario{}, err
	}
	return parse(src, path, func(name string) bool {
		_, err := os.Stat(filepath.Join(dir, name))
		return err == nil
	})
}

func parse(src []byte, name string, exists func(string) bool) (Scenario, error) {
	// A heredoc would keep the carriage returns of a file saved on Windows, and HCL ends no line at one alone.
	text := strings.NewReplacer("\r\n", "\n", "\r", "\n").Replace(string(src))
	file, diags := textfile.ParseHCL([]byte(text), name)
	if diags.HasErrors() {
		return Scenario{}, textfile.Errors(diags)
	}
	d := &decoder{exists: exists}
	s := d.scenario(file.Body)
	return s, textfile.Errors(d.diags)
}

// attribute is a field that the file can set. The tag "file" has its name there, and its type says how it is written.
type attribute struct {
	name string
	// opposite is set, by a "!" before the name, for a field that is true when the file says false.
	opposite bool
	field    reflect.Value
}

// attributesOf lists the attributes of the struct that block points to.
func attributesOf(block any) (all []attribute) {
	holder := reflect.ValueOf(block).Elem()
	for _, f := range reflect.VisibleFields(holder.Type()) {
		if tag, ok := f.Tag.Lookup("file"); ok {
			name, opposite := strings.CutPrefix(tag, "!")
			all = append(all, attribute{name, opposite, holder.FieldByIndex(f.Index)})
		}
	}
	return all
}

// content checks that a body has only the attributes of the struct that into points to, and the given blocks.
func (d *decoder) content(body hcl.Body, into any, blocks ...hcl.BlockHeaderSchema) *hcl.BodyContent {
	schema := &hcl.BodySchema{Blocks: blocks}
	for _, a := range attributesOf(into) {
		schema.Attributes = append(schema.Attributes, hcl.AttributeSchema{Name: a.name})
	}
	content, diags := body.Content(schema)
	d.diags = append(d.diags, diags...)
	return content
}

func (d *decoder) block(block *hcl.Block, into any) { d.fill(into, d.content(block.Body, into)) }

func (d *decoder) scenario(body hcl.Body) (s Scenario) {
	top := d.content(body, &s,
		hcl.BlockHeaderSchema{Type: "environment", LabelNames: []string{"name"}},
		hcl.BlockHeaderSchema{Type: "service", LabelNames: []string{"name"}},
		hcl.BlockHeaderSchema{Type: "overlay"},
		hcl.BlockHeaderSchema{Type: "step", LabelNames: []string{"kind"}},
		hcl.BlockHeaderSchema{Type: "failure", LabelNames: []string{"kind"}},
	)
	// The services come first, since all else may refer to them.
	for _, block := range top.Blocks.OfType("service") {
		service := Service{Name: block.Labels[0]}
		d.block(block, &service)
		s.Services = append(s.Services, service)
		if err := s.checkServices(); err != nil {
			d.check(block.DefRange, "Invalid service", err)
			// Otherwise each later service would be blamed for this one.
			return s
		}
	}
	d.declare(s.Services)
	d.fill(&s, top)
	for _, block := range top.Blocks.OfType("environment") {
		e := Environment{Name: block.Labels[0]}
		d.block(block, &e)
		if e.Name == "" || slices.ContainsFunc(s.Environments, func(earlier Environment) bool { return earlier.Name == e.Name }) {
			d.check(block.DefRange, "Invalid environment", errors.New("each environment needs a name of its own"))
		}
		s.Environments = append(s.Environments, e)
	}
	for _, block := range top.Blocks.OfType("overlay") {
		var o Overlay
		d.block(block, &o)
		d.check(block.DefRange, "Invalid overlay", o.check())
		s.Overlays = append(s.Overlays, o)
	}
	for _, block := range top.Blocks.OfType("step") {
		step := Step{Kind: StepKind(block.Labels[0])}
		d.block(block, &step)
		d.check(block.DefRange, "Invalid step", step.check())
		s.Steps = append(s.Steps, step)
	}
	for i, block := range top.Blocks.OfType("failure") {
		if i > 0 {
			d.check(block.DefRange, "Duplicate failure block", errors.New("a search looks for one failure: keep one block"))
		}
		s.Failure = Failure{Kind: FailureKind(block.Labels[0])}
		d.block(block, &s.Failure)
		d.check(block.DefRange, "Invalid failure", s.Failure.check())
	}
	return s
}
