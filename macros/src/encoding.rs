//! `quantize`, `max_len`, `serde` and `with`: how a field or an argument is encoded.

use darling::FromMeta;
use darling::util::{Flag, SpannedValue};
use proc_macro2::TokenStream;
use quote::{ToTokens, format_ident, quote, quote_spanned};
use syn::{Expr, Generics, Path, RangeLimits, Type};

use crate::conversion::Conversion;
use crate::mistakes::{Mistakes, literal};
use crate::tokens::{as_float, at, mentions, private};

#[derive(FromMeta)]
pub struct QuantizeOptions {
    step: Option<Expr>,
    range: Option<Expr>,
    bits: Option<Expr>,
    angle: Flag,
    unit: Flag,
    rotation: Flag,
}

/// The contents of `#[wire(..)]`.
#[derive(Default, FromMeta)]
pub struct EncodingOptions {
    pub quantize: Option<SpannedValue<QuantizeOptions>>,
    pub max_len: Option<Expr>,
    pub serde: Flag,
    pub with: Option<Path>,
}

#[derive(Default)]
enum Quantizer {
    #[default]
    Exact,
    Serde,
    With(Box<Conversion>),
    Step(Expr),
    Range {
        ends: Box<[Expr; 2]>,
        bits: Expr,
    },
    Angle(Expr),
    Unit(Expr),
    Rotation(Expr),
}

#[derive(Default)]
pub struct Encoding {
    quantizer: Quantizer,
    max_len: Option<Expr>,
}

const FORMS: &str = "`quantize` takes `step = ..`, or `bits = ..` with one of `range = a..=b`, `angle`, `unit` and `rotation`";

fn range_ends(range: &Expr, mistakes: &mut Mistakes) -> Option<[Expr; 2]> {
    let ends = match range {
        Expr::Group(group) => return range_ends(&group.expr, mistakes),
        Expr::Range(range) if matches!(range.limits, RangeLimits::Closed(_)) => {
            range.start.clone().zip(range.end.clone())
        }
        _ => None,
    };
    match ends {
        None => mistakes.add(range, "`range` includes both of its ends: write it like `0.0..=1.0`"),
        Some((min, max))
            if literal(&min).zip(literal(&max)).is_some_and(|(min, max)| min >= max) =>
        {
            mistakes.add(range, "`range` must go from a lower number to a higher one");
        }
        Some((min, max)) => return Some([*min, *max]),
    }
    None
}

fn quantizer(
    options: &SpannedValue<QuantizeOptions>,
    mistakes: &mut Mistakes,
) -> Option<Quantizer> {
    let shapes = [&options.angle, &options.unit, &options.rotation].map(Flag::is_present);
    let mut bits = |least: f64| {
        let bits = options.bits.clone()?;
        mistakes.require_within("bits", &bits, least..=32.0);
        Some(bits)
    };
    match (&options.step, &options.range, options.bits.is_some(), shapes) {
        (Some(step), None, false, [false, false, false]) => {
            mistakes.require_positive("step", Some(step));
            Some(Quantizer::Step(step.clone()))
        }
        (None, Some(range), true, [false, false, false]) => Some(Quantizer::Range {
            bits: bits(1.0)?,
            ends: Box::new(range_ends(range, mistakes)?),
        }),
        (None, None, true, [true, false, false]) => bits(1.0).map(Quantizer::Angle),
        (None, None, true, [false, true, false]) => bits(3.0).map(Quantizer::Unit),
        (None, None, true, [false, false, true]) => bits(3.0).map(Quantizer::Rotation),
        _ => {
            mistakes.add_at(options.span(), FORMS);
            None
        }
    }
}

impl Encoding {
    pub fn validate(options: EncodingOptions, ty: &Type, mistakes: &mut Mistakes) -> Self {
        if let Some(max_len) = options
            .max_len
            .as_ref()
            .filter(|max_len| literal(max_len).is_some_and(|len| len < 0.0 || len.fract() != 0.0))
        {
            mistakes.add(max_len, "`max_len` is a count, such as `max_len = 64`");
        }
        let quantizer = match (options.with, &options.quantize, options.serde.is_present()) {
            (Some(own), _, true) => {
                mistakes.add(own, "`with` and `serde` are two ways to send a value; remove one");
                None
            }
            (Some(own), Some(_), false) => {
                mistakes.add(own, "a value is sent as the type that `with` names, so put `quantize` on that type's fields");
                None
            }
            (Some(own), None, false) => {
                let conversion = Conversion { own, ty: ty.clone(), is_generic: false };
                Some(Quantizer::With(Box::new(conversion)))
            }
            (None, Some(_), true) => {
                mistakes.add_at(
                    options.serde.span(),
                    "a `serde` value is sent exactly, so it cannot have `quantize`",
                );
                None
            }
            (None, Some(quantize), false) => quantizer(quantize, mistakes),
            (None, None, is_serde) => is_serde.then_some(Quantizer::Serde),
        };
        Self { quantizer: quantizer.unwrap_or_default(), max_len: options.max_len }
    }

    /// For a member of a type that has these parameters.
    pub fn within(mut self, generics: &Generics) -> Self {
        if let Quantizer::With(conversion) = &mut self.quantizer {
            let (own, ty) = (&conversion.own, &conversion.ty);
            let tokens = quote!(#own #ty);
            let types = generics.type_params().map(|parameter| &parameter.ident);
            let constants = generics.const_params().map(|parameter| &parameter.ident);
            conversion.is_generic = types.chain(constants).any(|name| {
                mentions(tokens.clone(), name) || mentions(tokens.clone(), &format_ident!("Self"))
            });
        }
        self
    }

    pub fn is_plain(&self) -> bool {
        matches!(self.quantizer, Quantizer::Exact) && self.max_len.is_none()
    }

    /// The function that gives the values between two of type `ty`.
    pub fn interpolation(&self, ty: &Type) -> TokenStream {
        match &self.quantizer {
            Quantizer::With(conversion) => conversion.interpolation(ty),
            Quantizer::Angle(_) => {
                quote_spanned!(at(ty)=> __netrole::__private::between_angles::<#ty>)
            }
            Quantizer::Unit(_) => {
                quote_spanned!(at(ty)=> __netrole::__private::between_directions::<#ty>)
            }
            Quantizer::Rotation(_) => {
                quote_spanned!(at(ty)=> __netrole::__private::between_rotations::<#ty>)
            }
            _ => quote_spanned!(at(ty)=> <#ty as __netrole::Interpolate>::interpolate),
        }
    }

    fn name(&self) -> &'static str {
        match self.quantizer {
            Quantizer::Exact => "Exact",
            Quantizer::Serde => "Serde",
            Quantizer::With(_) => "With",
            Quantizer::Step(_) => "Step",
            Quantizer::Range { .. } => "Range",
            Quantizer::Angle(_) => "Angle",
            Quantizer::Unit(_) => "Unit",
            Quantizer::Rotation(_) => "Rotation",
        }
    }

    /// The quantiser's type.
    pub fn marker(&self) -> TokenStream {
        if let Quantizer::With(conversion) = &self.quantizer {
            return conversion.marker(&conversion.ty);
        }
        let (private, name) = (private(), format_ident!("{}", self.name()));
        quote!(#private::#name)
    }

    /// The statements that stop the build if `ty` cannot have this encoding. They are the only
    /// place that does, so each use needs them once.
    pub fn assertions(&self, ty: &Type) -> TokenStream {
        if let Quantizer::With(conversion) = &self.quantizer {
            return conversion.assertions(ty, self.max_len.is_some());
        }
        let fits = format_ident!("fits_{}", self.name().to_lowercase());
        // With `serde`, the bound is on the encoded bytes, which any type has.
        let needs_length = self.max_len.is_some() && !matches!(self.quantizer, Quantizer::Serde);
        let length = needs_length
            .then(|| quote_spanned!(at(ty)=> __netrole::__private::has_length::<#ty>();));
        quote_spanned!(at(ty)=> __netrole::__private::fitness::#fits::<#ty>(); #length)
    }

    /// The `Rule` for a value of type `ty`. It needs the trait `Otherwise` in scope.
    pub fn rule(&self, ty: &Type) -> TokenStream {
        if self.is_plain() {
            return quote!(__netrole::__private::fitness::Probe::<#ty, _>::PLAIN.rule());
        }
        let arguments = match &self.quantizer {
            Quantizer::Exact | Quantizer::Serde | Quantizer::With(_) => None,
            Quantizer::Step(step) => Some(as_float(step, quote!(f64))),
            Quantizer::Range { ends, bits } => {
                let [min, max] = ends.each_ref().map(|end| as_float(end, quote!(f64)));
                Some(quote!(#min, #max, #bits))
            }
            Quantizer::Angle(bits) | Quantizer::Unit(bits) | Quantizer::Rotation(bits) => {
                Some(bits.to_token_stream())
            }
        };
        let bound = self.max_len.as_ref().map(|max_len| quote!(.max_len(#max_len)));
        let (private, marker) = (private(), self.marker());
        let quantizer = match (&self.quantizer, arguments) {
            (Quantizer::With(_), _) => quote!(<#marker>::NEW),
            (_, Some(arguments)) => quote!(#marker::new(#arguments)),
            (_, None) => marker.clone(),
        };
        quote!(#private::fitness::Probe::<#ty, #marker>(const { #private::Rule::new(#quantizer) #bound }, ::core::marker::PhantomData).rule())
    }
}
