//! Each version of glam has types of its own, and an engine decides which a game uses.

/// Repeats items for each version whose feature is on, with that crate as `math`.
macro_rules! for_each_glam {
    ($($items:tt)*) => {
        #[cfg(feature = "glam")]
        const _: () = {
            use ::glam as math;
            $($items)*
        };
        #[cfg(feature = "glam032")]
        const _: () = {
            use ::glam032 as math;
            $($items)*
        };
    };
}

pub(crate) use for_each_glam;
