//! Types without parts, coded by their own [`Wire`] implementations.

use bytes::Bytes;

use super::Tree;
use crate::schema::{AnyId, ClientId};
use crate::wire::{
    Angle, BitReader, BitWriter, Exact, Malformed, Past, Range, Repr, Rotation, Rule, Step, Unit,
    Value, Wire, show_cbor,
};

/// The most lanes that one takes: those of a rotation.
const MAX_LANES: usize = 4;

pub(super) trait Scalar: Send + Sync {
    fn read(&self, past: Option<Past<Tree>>, reader: &mut BitReader) -> Result<Tree, Malformed>;
    fn write(&self, tree: &Tree, past: Option<Past<Tree>>, writer: &mut BitWriter);
    fn show(&self, tree: &Tree) -> Value;
    /// The numbers that it is, if any.
    fn numbers(&self, tree: &Tree) -> Vec<f64>;
}

/// One that fits in lanes.
struct Flat<T, Q> {
    rule: Rule<Q>,
    numbers: fn(T) -> Vec<f64>,
}

fn unpack<R: Repr>(tree: &Tree) -> R {
    let mut lanes = [0; MAX_LANES];
    let parts = if R::LANES == 1 { std::slice::from_ref(tree) } else { tree.parts() };
    for (lane, part) in lanes.iter_mut().zip(parts) {
        if let Tree::Number(number) = part {
            *lane = *number;
        }
    }
    R::unpack(&lanes[..R::LANES])
}

fn with_unpacked<R: Repr, Out>(past: Past<Tree>, code: impl FnOnce(Past<R>) -> Out) -> Out {
    let (base, older) = (unpack(past.base), past.older.map(unpack));
    code(Past { base: &base, older: older.as_ref(), span: past.span, hint: past.hint })
}

impl<T: Wire<Q>, Q: Copy + Send + Sync> Scalar for Flat<T, Q> {
    fn read(&self, past: Option<Past<Tree>>, reader: &mut BitReader) -> Result<Tree, Malformed> {
        let repr = match past {
            Some(past) => with_unpacked(past, |past| T::read_delta(self.rule, past, reader)),
            None => T::read(self.rule, reader),
        };
        let lanes = &mut [0; MAX_LANES][..T::Repr::LANES];
        repr?.pack(lanes);
        Ok(match *lanes {
            [number] => Tree::Number(number),
            _ => Tree::of(0, lanes.iter().copied().map(Tree::Number).collect()),
        })
    }

    fn write(&self, tree: &Tree, past: Option<Past<Tree>>, writer: &mut BitWriter) {
        let repr = unpack(tree);
        match past {
            Some(past) => {
                with_unpacked(past, |past| T::write_delta(self.rule, &repr, past, writer))
            }
            None => T::write(self.rule, &repr, writer),
        }
    }

    fn show(&self, tree: &Tree) -> Value {
        let value = T::restore(self.rule, &unpack(tree));
        value.map_or(Value::Nothing, |value| T::show(self.rule, &value))
    }

    fn numbers(&self, tree: &Tree) -> Vec<f64> {
        T::restore(self.rule, &unpack(tree)).map_or(Vec::new(), self.numbers)
    }
}

/// One that is coded as a string of bytes.
struct Blob {
    rule: Rule<Exact>,
    show: fn(&[u8]) -> Value,
}

impl Scalar for Blob {
    fn read(&self, past: Option<Past<Tree>>, reader: &mut BitReader) -> Result<Tree, Malformed> {
        let bytes = match past.and_then(|past| past.variant(Tree::bytes)) {
            Some(past) => Bytes::read_delta(self.rule, past, reader),
            None => Bytes::read(self.rule, reader),
        };
        bytes.map(Tree::Bytes)
    }

    fn write(&self, tree: &Tree, past: Option<Past<Tree>>, writer: &mut BitWriter) {
        let Some(bytes) = tree.bytes() else { return };
        match past.and_then(|past| past.variant(Tree::bytes)) {
            Some(past) => Bytes::write_delta(self.rule, bytes, past, writer),
            None => Bytes::write(self.rule, bytes, writer),
        }
    }

    fn show(&self, tree: &Tree) -> Value {
        tree.bytes().map_or(Value::Nothing, |bytes| (self.show)(bytes))
    }

    fn numbers(&self, _: &Tree) -> Vec<f64> {
        Vec::new()
    }
}

fn flat<T: Wire<Q>, Q: Copy + Send + Sync + 'static>(
    quantizer: Q,
    numbers: fn(T) -> Vec<f64>,
) -> Box<dyn Scalar> {
    Box::new(Flat { rule: Rule::new(quantizer), numbers })
}

fn blob(max_len: &str, show: fn(&[u8]) -> Value) -> Option<Box<dyn Scalar>> {
    Some(Box::new(Blob { rule: Rule::new(Exact).max_len(max_len.parse().ok()?), show }))
}

fn one(number: impl Into<f64>) -> Vec<f64> {
    vec![number.into()]
}

fn each<const N: usize>(numbers: [impl Into<f64>; N]) -> Vec<f64> {
    numbers.map(Into::into).into()
}

fn none<T>(_: T) -> Vec<f64> {
    Vec::new()
}

/// `words` are those of a type that is made of `F`, after the name of `F`.
fn of_floats<F>(words: &[&str]) -> Option<Box<dyn Scalar>>
where
    F: Into<f64> + Wire + Wire<Step> + Wire<Range> + Wire<Angle>,
    [F; 2]: Wire<Unit>,
    [F; 3]: Wire<Unit>,
    [F; 4]: Wire<Rotation>,
{
    // The quantisers' constructors panic at what these checks refuse.
    let bits = |text: &str, least| text.parse().ok().filter(|bits| (least..=32).contains(bits));
    Some(match *words {
        [] => flat::<F, _>(Exact, one),
        ["step", step] => {
            let step = step.parse().ok().filter(|step: &f64| *step > 0.0 && step.is_finite())?;
            flat::<F, _>(Step::new(step), one)
        }
        ["range", range, "bits", count] => {
            let (min, max) = range.split_once("..=")?;
            let (min, max): (f64, f64) = (min.parse().ok()?, max.parse().ok()?);
            let is_sound = min < max && (max - min).is_finite();
            flat::<F, _>(Range::new(min, max, bits(count, 1).filter(|_| is_sound)?), one)
        }
        ["angle", "bits", count] => flat::<F, _>(Angle::new(bits(count, 1)?), one),
        ["2]", "unit", "bits", count] => flat::<[F; 2], _>(Unit::new(bits(count, 3)?), each),
        ["3]", "unit", "bits", count] => flat::<[F; 3], _>(Unit::new(bits(count, 3)?), each),
        ["4]", "rotation", "bits", count] => {
            flat::<[F; 4], _>(Rotation::new(bits(count, 3)?), each)
        }
        _ => return None,
    })
}

/// The type that [`Wire::describe`] calls `text`.
pub(super) fn parse(text: &str) -> Option<Box<dyn Scalar>> {
    let words: Vec<_> = text.split(' ').collect();
    Some(match *words {
        ["()"] => flat::<(), _>(Exact, none),
        ["bool"] => flat::<bool, _>(Exact, none),
        ["u8"] => flat::<u8, _>(Exact, one),
        ["u16"] => flat::<u16, _>(Exact, one),
        ["u32"] => flat::<u32, _>(Exact, one),
        ["u64"] => flat::<u64, _>(Exact, |number| one(number as f64)),
        ["i8"] => flat::<i8, _>(Exact, one),
        ["i16"] => flat::<i16, _>(Exact, one),
        ["i32"] => flat::<i32, _>(Exact, one),
        ["i64"] => flat::<i64, _>(Exact, |number| one(number as f64)),
        ["f32" | "[f32;", ..] => of_floats::<f32>(&words[1..])?,
        ["f64" | "[f64;", ..] => of_floats::<f64>(&words[1..])?,
        ["ClientId"] => flat::<ClientId, _>(Exact, none),
        _ if text == "AnyId" || text.starts_with("Id<") => flat::<AnyId, _>(Exact, none),
        ["Bytes", "max_len", max_len] => blob(max_len, Value::bytes)?,
        ["String", "max_len", max_len] => {
            blob(max_len, |bytes| Value::Text(String::from_utf8_lossy(bytes).into_owned()))?
        }
        ["serde", .., "max_len", max_len] => blob(max_len, show_cbor)?,
        _ => return None,
    })
}
