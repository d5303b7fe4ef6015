package cycles

import (
	"slices"

	"github.com/lockdep/lockdep/locks/model"
)

// keyUses tells which unique keys more than one path has written. A plain insert
// of any other key waits for nobody, and nobody waits for it.
type keyUses map[instanceID]keyUse

type instanceID struct {
	class model.Class
	name  model.Name
}

type keyUse struct {
	path   *model.Path
	shared bool
}

func (k keyUses) add(l *model.Lock, path *model.Path) {
	if l.Mode != model.UniqueKey && !l.Written {
		return
	}
	for _, instance := range l.Instances {
		for _, name := range instance {
			use, seen := k[instanceID{l.Class, name}]
			k[instanceID{l.Class, name}] = keyUse{path, use.shared || seen && (use.path != path || path == nil)}
		}
	}
}

func (k keyUses) meetsNobody(l *model.Lock) bool {
	return l.Mode == model.UniqueKey && l.Exact && !isDeferredKey(l) && !slices.ContainsFunc(l.Instances, func(instance model.Instance) bool {
		return slices.ContainsFunc(instance, func(name model.Name) bool { return k[instanceID{l.Class, name}].shared })
	})
}

// isDeferredKey reports whether a lock is a plainly written key that keeps no other writer out.
func isDeferredKey(l *model.Lock) bool { return l.Mode == model.UniqueKey && l.Exact && l.NoGuard }
