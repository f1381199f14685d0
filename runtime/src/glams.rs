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
        #[cfg(feature = "glam033")]
        const _: () = {
            use ::glam033 as math;
            $($items)*
        };
    };
}

/// Declares, in the crate's root, the module for a version other than that of the feature `glam`.
macro_rules! glam_module {
    ($name:ident, $feature:literal, $version:literal) => {
        #[doc = concat!("Rigid bodies with the vectors and quaternions of glam ", $version, ".")]
        ///
        /// Their schema and bytes are the same with every version, so a server and its clients need
        /// not use the same one.
        ///
        /// ```
        #[doc = concat!("use netrole::", $feature, "::{RigidBodyState, glam::Vec3};")]
        ///
        /// let body = RigidBodyState { linear_velocity: Vec3::X, ..Default::default() };
        /// assert_eq!(body.advanced(std::time::Duration::from_secs(2)).position, Vec3::X * 2.0);
        /// ```
        #[cfg(feature = $feature)]
        #[path = "."]
        pub mod $name {
            // The file is compiled once for each version, with the `glam` of its parent module.
            #[allow(clippy::duplicate_mod)]
            mod rigid_body;

            pub use ::$name as glam;
            pub use rigid_body::{BodyCorrection, ExactBodyState, RigidBodyState};
        }
    };
}

pub(crate) use {for_each_glam, glam_module};
