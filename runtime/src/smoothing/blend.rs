//! What the generated `View` and `Rewound` structs can do.

/// Some of an actor's fields.
pub trait Blend: Clone + Send + Sync + 'static {
    /// The `interpolate` fields at `t` of the way from one to the other, and the rest of `latest`.
    fn blend(from: &Self, to: &Self, t: f32, latest: &Self) -> Self;

    /// The `location`, if it is one of the `interpolate` fields.
    fn location(&self) -> Option<[f64; 3]>;

    /// Sets that location.
    fn set_location(&mut self, location: [f64; 3]);

    /// The `location`, if it is one of the fields at all.
    fn place(&self) -> Option<[f64; 3]> {
        self.location()
    }

    /// The `rotation`, if it is one of the fields.
    fn rotation(&self) -> Option<[f64; 4]> {
        None
    }

    /// Sets that rotation.
    fn set_rotation(&mut self, _rotation: [f64; 4]) {}
}

/// Copies its fields out of an `A`.
pub trait Projection<A>: Blend {
    /// It is `()`, for a type with no such fields.
    const IS_EMPTY: bool = false;

    /// The fields as they are now.
    fn of(actor: &A) -> Self;
}

/// A projection that can be written back.
pub trait Overlay<A>: Projection<A> {
    /// Gives its fields to a whole value.
    fn write_to(&self, value: &mut A);
}

impl<A> Overlay<A> for () {
    fn write_to(&self, _: &mut A) {}
}

impl Blend for () {
    fn blend(_: &(), _: &(), _: f32, _: &()) {}

    fn location(&self) -> Option<[f64; 3]> {
        None
    }

    fn set_location(&mut self, _: [f64; 3]) {}
}

impl<A> Projection<A> for () {
    const IS_EMPTY: bool = true;

    fn of(_: &A) {}
}
