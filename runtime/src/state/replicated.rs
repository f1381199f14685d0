//! The functions that a derive writes about a struct, and their form with its type erased.

use super::{Describer, RowReader, RowWriter};
use crate::schema::{Erased, FieldMask, Net, Point, Pose, Quaternion};

/// All that a derive writes about a struct's replicated fields.
// No method takes `self`, so that none can shadow the game's own.
pub trait Replicated: Sized + Send + Sync + 'static {
    /// Lists the fields, with the values that they have in `default`.
    fn describe(default: &Self, fields: &mut Describer);
    /// Gives each field to `row`.
    fn quantize(this: &Self, row: &mut RowWriter);
    /// Gives each field to `row`.
    fn dequantize(this: &mut Self, row: &mut RowReader);

    /// A bit for each field whose condition is false.
    fn hidden(_this: &Self, _net: &Net) -> u128 {
        0
    }

    /// The `location` field.
    fn location(_this: &Self) -> Option<[f64; 3]> {
        None
    }

    /// Sets the `location` field.
    fn set_location(_this: &mut Self, _location: [f64; 3]) {}

    /// The `rotation` field.
    fn rotation(_this: &Self) -> Option<[f64; 4]> {
        None
    }

    /// Sets the `rotation` field.
    fn set_rotation(_this: &mut Self, _rotation: [f64; 4]) {}

    /// Clones those of `fields` that are predicted and can be cloned, and says which they are.
    fn clone_predicted(_from: &Self, _to: &mut Self, _fields: u128) -> u128 {
        0
    }
}

/// [`Replicated`] for values whose type is erased.
#[derive(Clone, Copy)]
pub(crate) struct Functions {
    pub(super) new: fn() -> Box<Erased>,
    pub(super) describe: fn(&Erased, &mut Describer),
    pub(super) quantize: fn(&Erased, &mut RowWriter),
    pub(super) dequantize: fn(&mut Erased, &mut RowReader),
    pub(super) hidden: fn(&Erased, &Net) -> FieldMask,
    /// It is not returned, since copying it at once would wait for the stores that made it.
    pub(super) locate: fn(&Erased, &mut Option<Point>),
    pub(super) rotation: fn(&Erased) -> Option<Quaternion>,
    pub(super) set_pose: fn(&mut Erased, Pose),
    pub(super) clone_predicted: fn(&Erased, &mut Erased, FieldMask) -> FieldMask,
}

impl Functions {
    /// Not closures, each of which would be compiled as two functions for every type.
    pub(crate) const fn of<S: Replicated + Default>() -> Self {
        fn new<S: Replicated + Default>() -> Box<Erased> {
            Box::new(S::default())
        }
        fn describe<S: Replicated>(this: &Erased, fields: &mut Describer) {
            S::describe(typed(this), fields);
        }
        fn quantize<S: Replicated>(this: &Erased, row: &mut RowWriter) {
            S::quantize(typed(this), row);
        }
        fn dequantize<S: Replicated>(this: &mut Erased, row: &mut RowReader) {
            S::dequantize(typed_mut(this), row);
        }
        fn hidden<S: Replicated>(this: &Erased, net: &Net) -> FieldMask {
            S::hidden(typed(this), net)
        }
        fn locate<S: Replicated>(this: &Erased, location: &mut Option<Point>) {
            *location = S::location(typed(this));
        }
        fn rotation<S: Replicated>(this: &Erased) -> Option<Quaternion> {
            S::rotation(typed(this))
        }
        fn set_pose<S: Replicated>(this: &mut Erased, pose: Pose) {
            let this = typed_mut(this);
            if let Some(location) = pose.location {
                S::set_location(this, location);
            }
            if let Some(rotation) = pose.rotation {
                S::set_rotation(this, rotation);
            }
        }
        fn clone_predicted<S: Replicated>(
            from: &Erased,
            to: &mut Erased,
            fields: FieldMask,
        ) -> FieldMask {
            S::clone_predicted(typed(from), typed_mut(to), fields)
        }
        Self {
            new: new::<S>,
            describe: describe::<S>,
            quantize: quantize::<S>,
            dequantize: dequantize::<S>,
            hidden: hidden::<S>,
            locate: locate::<S>,
            rotation: rotation::<S>,
            set_pose: set_pose::<S>,
            clone_predicted: clone_predicted::<S>,
        }
    }

    #[inline]
    pub(super) fn location(&self, this: &Erased) -> Option<Point> {
        let mut location = None;
        (self.locate)(this, &mut location);
        location
    }
}

/// A value that is known to be an `S`.
#[inline]
pub fn typed<S: 'static>(this: &Erased) -> &S {
    let Some(this) = this.downcast_ref() else { wrong_type() };
    this
}

/// As [`typed`].
#[inline]
pub fn typed_mut<S: 'static>(this: &mut Erased) -> &mut S {
    let Some(this) = this.downcast_mut() else { wrong_type() };
    this
}

#[cold]
fn wrong_type() -> ! {
    panic!("a type's code is given only its own values")
}
