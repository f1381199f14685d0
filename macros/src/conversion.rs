//! `with = Own`: a value is converted to a type of the game's own, and sent as that.

use proc_macro2::TokenStream;
use quote::{quote, quote_spanned};
use syn::{Path, Type};

use crate::tokens::{at, private, use_otherwise};

/// The most containers that a conversion reaches through. The runtime has a `Route` for each depth.
const MAX_DEPTH: usize = 3;

pub struct Conversion {
    pub own: Path,
    /// The type of the field or argument.
    pub ty: Type,
    /// One of the two has a generic parameter, which the constants that probe them cannot use.
    pub is_generic: bool,
}

impl Conversion {
    /// The quantiser for the first depth at which `ty` converts. The compiler finds that, because
    /// names cannot tell an alias of `Vec`, or another crate's `HashMap`, from the real one.
    pub fn marker(&self, ty: &Type) -> TokenStream {
        let (private, own, otherwise) = (private(), &self.own, use_otherwise());
        let at_depth = |depth| quote!(<#own as #private::fitness::Route<#depth>>::Quantizer);
        if self.is_generic {
            return at_depth(quote!(0));
        }
        let probes = (0..=MAX_DEPTH).map(|depth| {
            let marker = at_depth(quote!(#depth));
            quote!(if #private::fitness::Probe::<#ty, #marker>::CONVERTS { #depth } else)
        });
        at_depth(quote!({ #otherwise #(#probes)* { 0 } }))
    }

    /// The quantiser, or `Unfit` if `ty` cannot be sent with it.
    fn fitting_marker(&self, ty: &Type) -> TokenStream {
        let (private, marker, otherwise) = (private(), self.marker(ty), use_otherwise());
        let fits = quote!({ #otherwise #private::fitness::Probe::<#ty, #marker>::FITS });
        quote!(<#marker as #private::fitness::Pick<#fits>>::Quantizer)
    }

    pub fn assertions(&self, ty: &Type, has_max_len: bool) -> TokenStream {
        // The bounds of a generic type's impl do the checking instead.
        if self.is_generic {
            return TokenStream::new();
        }
        let (own, marker) = (&self.own, self.marker(ty));
        let length = has_max_len.then(|| {
            let marker = self.fitting_marker(ty);
            quote_spanned!(at(ty)=> __netrole::__private::fitness::has_length_with::<#ty, #marker>();)
        });
        quote_spanned!(at(ty)=> __netrole::__private::fitness::fits_with::<#ty, #own, #marker>(); #length)
    }

    pub fn interpolation(&self, ty: &Type) -> TokenStream {
        let marker = self.fitting_marker(ty);
        quote_spanned! {at(ty)=>
            ({
                #[allow(unused_imports)]
                use __netrole::__private::Unconverted as _;
                __netrole::__private::Converted::<#ty, #marker>::between
            })
        }
    }
}
