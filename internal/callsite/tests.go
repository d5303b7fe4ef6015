package callsite

import (
	"slices"

	"github.com/lockdep/lockdep/locks/model"
)

// Code writes a site without the tests that led to it, unless they are all that it has.
func Code(site *model.Site) string {
	frames := Frames(site)
	if i := slices.IndexFunc(frames, IsTestCode); i > 0 {
		frames = frames[:i]
	}
	return (&model.Site{Frames: frames}).String()
}
