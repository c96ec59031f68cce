//! Finds what a state would lose on its way through JSON.

use std::collections::HashMap;
use std::iter::successors;

use rquickjs::atom::PredefinedAtom;
use rquickjs::function::This;
use rquickjs::{Array, Atom, Coerced, Ctx, Filter, Function, Object, Type, Value};

/// What saving would do to a state. Each finding is a sentence that starts with a field's path.
#[derive(Clone, Debug, Default, PartialEq, Eq)]
pub struct Audit {
    /// The first value that JSON cannot hold, such as NaN or a `Map`.
    pub lost: Option<String>,
    /// The first object that is in two places, and would come back as two objects.
    pub shared: Option<String>,
    /// The first object that would come back with the same data, but behave differently.
    pub altered: Option<String>,
}

/// Where a value is, relative to the container of that index in `Auditor::places`.
#[derive(Clone)]
enum Place<'js> {
    Root,
    Item(usize, usize),
    Field(usize, Atom<'js>),
}

impl Place<'_> {
    fn container(&self) -> Option<usize> {
        match *self {
            Self::Root => None,
            Self::Item(container, _) | Self::Field(container, _) => Some(container),
        }
    }
}

/// An item on the auditor's work stack.
enum Pending<'js> {
    Value(Value<'js>),
    NamedFieldOfArray,
}

/// Walks a state depth first. It keeps its own stack, since a state may be nested without limit.
struct Auditor<'js> {
    /// `Array.prototype`, `Object.prototype` and none.
    plain_prototypes: [Option<Object<'js>>; 3],
    /// `Object.prototype.__lookupGetter__`, unless the rules have removed it.
    lookup_getter: Option<Function<'js>>,
    /// The place of each container so far. Paths are spelled out only for findings.
    places: Vec<Place<'js>>,
    seen: HashMap<Object<'js>, usize>,
    pending: Vec<(Place<'js>, Pending<'js>)>,
}

pub(crate) fn audit<'js>(ctx: &Ctx<'js>, state: Value<'js>) -> rquickjs::Result<Audit> {
    let (array, object) = (Array::new(ctx.clone())?, Object::new(ctx.clone())?);
    let mut auditor = Auditor {
        plain_prototypes: [array.get_prototype(), object.get_prototype(), None],
        lookup_getter: object.get::<_, Value>("__lookupGetter__")?.into_function(),
        places: Vec::new(),
        seen: HashMap::new(),
        pending: vec![(Place::Root, Pending::Value(state))],
    };
    let mut audit = Audit::default();
    while audit.lost.is_none()
        && let Some((place, pending)) = auditor.pending.pop()
    {
        let loss = match pending {
            Pending::Value(value) => auditor.visit(&place, &value, &mut audit)?,
            Pending::NamedFieldOfArray => Some("is a named field of an array".into()),
        };
        audit.lost = loss.map(|loss| format!("{} {loss}", auditor.path(&place)));
    }
    Ok(audit)
}

impl<'js> Auditor<'js> {
    /// Says why the value would be lost, or else queues its contents.
    fn visit(
        &mut self,
        place: &Place<'js>,
        value: &Value<'js>,
        audit: &mut Audit,
    ) -> rquickjs::Result<Option<String>> {
        let Some(object) = value.as_object().filter(|_| !value.is_function()) else {
            return Ok(match value.type_of() {
                _ if is_json_primitive(value) => None,
                Type::BigInt => Some("is a bigint".into()),
                Type::Symbol => Some("is a symbol".into()),
                _ if value.is_function() => Some("is a function".into()),
                _ => Some(format!("is {}", value.get::<Coerced<String>>()?.0)),
            });
        };
        if let Some(proxy) = value.as_proxy() {
            audit.altered.get_or_insert_with(|| format!("{} is a Proxy", self.path(place)));
            self.pending.push((place.clone(), Pending::Value(proxy.target()?.into_value())));
        } else if !self.plain_prototypes.contains(&object.get_prototype()) {
            return Ok(Some(format!("is an instance of {}", class_name(object)?)));
        } else if let Some(&first) = self.seen.get(object) {
            let first_path = || self.path(&self.places[first]);
            if self.containers(place).any(|container| container == first) {
                return Ok(Some(format!("leads back to {}", first_path())));
            }
            audit.shared.get_or_insert_with(|| {
                format!("{} is the same object as {}", self.path(place), first_path())
            });
        } else {
            if audit.altered.is_none() {
                let alteration = self.alteration(object)?;
                audit.altered = alteration.map(|it| format!("{} {it}", self.path(place)));
            }
            self.enter(place, object)?;
        }
        Ok(None)
    }

    /// Says what a plain container has that its copy from JSON would not.
    fn alteration(&self, object: &Object<'js>) -> rquickjs::Result<Option<String>> {
        if object.own_keys::<Atom>(Filter::new().symbol()).len() > 0 {
            return Ok(Some("has a symbol as a key".into()));
        }
        if object.get_prototype().is_none() {
            return Ok(Some("has no prototype".into()));
        }
        if object.is_array() {
            return Ok(None);
        }
        let mut visible = object.keys::<Atom>().peekable();
        for key in object.own_keys::<Atom>(Filter::new().string()) {
            let key = key?;
            let kind = match &self.lookup_getter {
                _ if visible.next_if(|it| it.as_ref().is_ok_and(|it| *it == key)).is_none() => {
                    "a field that is not enumerable"
                }
                Some(lookup)
                    if lookup
                        .call::<_, Value>((This(object.clone()), key.to_value()?))?
                        .is_function() =>
                {
                    "a getter"
                }
                _ => continue,
            };
            return Ok(Some(format!(
                "has {kind}, `{}`",
                key.to_string_lossy().unwrap_or_default()
            )));
        }
        Ok(None)
    }

    /// Queues a container's contents, the last first.
    fn enter(&mut self, place: &Place<'js>, object: &Object<'js>) -> rquickjs::Result<()> {
        let container = self.places.len();
        self.places.push(place.clone());
        self.seen.insert(object.clone(), container);
        let start = self.pending.len();
        let mut keys = object.keys::<Atom>();
        if let Some(array) = object.as_array() {
            for (index, item) in array.iter::<Value>().enumerate() {
                let item = item?;
                // A sparse array can have billions of holes, and the first is the finding.
                let is_hole = item.is_undefined();
                self.queue(Place::Item(container, index), item);
                if is_hole {
                    break;
                }
            }
            // An array's indexes come first among its keys.
            if let Some(key) = keys.nth(array.len()) {
                self.pending.push((Place::Field(container, key?), Pending::NamedFieldOfArray));
            }
        } else {
            for key in keys {
                let key = key?;
                self.queue(Place::Field(container, key.clone()), object.get(key)?);
            }
        }
        self.pending[start..].reverse();
        Ok(())
    }

    fn queue(&mut self, place: Place<'js>, value: Value<'js>) {
        if !is_json_primitive(&value) {
            self.pending.push((place, Pending::Value(value)));
        }
    }

    /// The containers around a place, from the innermost out.
    fn containers(&self, place: &Place<'js>) -> impl Iterator<Item = usize> {
        successors(place.container(), |&container| self.places[container].container())
    }

    fn path(&self, place: &Place<'js>) -> String {
        let outer = self.containers(place).map(|container| &self.places[container]);
        let step = |place: &Place| match place {
            Place::Root => "state".into(),
            Place::Item(_, index) => format!("[{index}]"),
            Place::Field(_, key) => format!(".{}", key.to_string_lossy().unwrap_or_default()),
        };
        let steps: Vec<String> = [place].into_iter().chain(outer).map(step).collect();
        steps.into_iter().rev().collect()
    }
}

fn is_json_primitive(value: &Value) -> bool {
    value.as_number().is_some_and(f64::is_finite)
        || value.is_string()
        || value.is_bool()
        || value.is_null()
}

fn class_name(object: &Object) -> rquickjs::Result<String> {
    let class: Value = object.get(PredefinedAtom::Constructor)?;
    let name = class.as_object().map(|class| class.get::<_, Value>("name")).transpose()?;
    let name = name.and_then(|name| name.as_string()?.to_string().ok());
    Ok(name.filter(|name| !name.is_empty()).unwrap_or_else(|| "a class".into()))
}
