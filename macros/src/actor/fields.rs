//! Writes the `Replicated` impl: one call for each field in a few flat functions. The runtime has the
//! rest, so a game's types add little to its build.

use proc_macro2::{Ident, TokenStream, TokenTree};
use quote::{ToTokens, format_ident, quote, quote_spanned};

use super::parse::{Condition, Field, name_of};
use crate::tokens::{as_float, at, private, replace, use_otherwise};

/// `fields` has each field with the index of its first part among all of the actor's.
pub fn replicated(
    ident: &Ident,
    fields: &[(TokenStream, &Field)],
    is_lendable: bool,
) -> TokenStream {
    let (private, otherwise) = (private(), use_otherwise());
    let each = |code: fn(&Field) -> TokenStream| -> Vec<_> {
        fields.iter().map(|(_, field)| code(field)).collect()
    };
    let (descriptions, puts, gets) = (each(description), each(put), each(get));
    let conditions: Vec<_> =
        fields.iter().filter_map(|(index, field)| hidden(index, field)).collect();
    let hidden = (!conditions.is_empty()).then(|| {
        quote! {
            fn hidden(__netrole_actor: &Self, __netrole_net: &__netrole::Net<'_>) -> u128 {
                #(#conditions)|*
            }
        }
    });
    let (locations, moves): (Vec<_>, Vec<_>) =
        fields.iter().filter_map(|(_, field)| location(field)).unzip();
    let location = (!locations.is_empty()).then(|| {
        quote! {
            fn location(this: &Self) -> ::core::option::Option<[f64; 3]> {
                #otherwise
                #(if let ::core::option::Option::Some(location) = #locations {
                    return ::core::option::Option::Some(location);
                })*
                ::core::option::Option::None
            }

            fn set_location(this: &mut Self, location: [f64; 3]) {
                #otherwise
                #(#moves;)*
            }
        }
    });
    let (rotations, turns): (Vec<_>, Vec<_>) =
        fields.iter().filter_map(|(_, field)| rotation(field)).unzip();
    let rotation = (!rotations.is_empty()).then(|| {
        quote! {
            fn rotation(this: &Self) -> ::core::option::Option<[f64; 4]> {
                ::core::option::Option::None #(.or_else(|| #rotations))*
            }

            fn set_rotation(this: &mut Self, rotation: [f64; 4]) {
                #(#turns;)*
            }
        }
    });
    let clones: Vec<_> = fields.iter().filter_map(|(index, field)| clone(index, field)).collect();
    let clone = (!clones.is_empty()).then(|| {
        quote! {
            fn clone_predicted(from: &Self, to: &mut Self, fields: u128) -> u128 {
                #otherwise
                #(#clones)|*
            }
        }
    });
    let lendable = is_lendable.then(|| quote!(fields.lendable();));
    quote! {
        #[automatically_derived]
        impl #private::Replicated for #ident {
            fn describe(this: &Self, fields: &mut #private::Describer) {
                #otherwise
                #lendable
                #(#descriptions)*
            }

            fn quantize(this: &Self, row: &mut #private::RowWriter<'_>) {
                #otherwise
                #(#puts)*
            }

            fn dequantize(this: &mut Self, row: &mut #private::RowReader<'_>) {
                #otherwise
                #(#gets)*
            }

            #hidden
            #location
            #rotation
            #clone
        }
    }
}

/// The start of a call to a function of a flattened struct.
fn flattened(field: &Field) -> Option<TokenStream> {
    let ty = field.ty;
    let path = quote_spanned!(at(ty)=> <#ty as __netrole::__private::Replicated>);
    field.options.flatten.is_present().then_some(path)
}

fn access(Field { ty, .. }: &Field) -> TokenStream {
    quote_spanned!(at(ty)=> __netrole::__private::Conversions::<#ty>(::core::marker::PhantomData).access())
}

fn description(field @ Field { member, ty, options, encoding, .. }: &Field) -> TokenStream {
    let name = name_of(member);
    if let Some(inner) = flattened(field) {
        return quote!(fields.flatten(#name, &|fields| #inner::describe(&this.#member, fields)););
    }
    let (is_vector, access) = match options.location.is_present() || options.velocity.is_present() {
        true => (quote_spanned!(at(ty)=> __netrole::__private::is_vector::<#ty>();), access(field)),
        false => (TokenStream::new(), quote!(())),
    };
    let (assertions, rule, options) = (encoding.assertions(ty), encoding.rule(ty), data(field));
    quote_spanned! {at(ty)=>
        #assertions
        #is_vector
        fields.field::<#ty, _>(#name, #rule, &#options, #access, &this.#member);
    }
}

/// The field's `FieldOptions`.
fn data(Field { options, .. }: &Field) -> TokenStream {
    let some = |value: TokenStream| quote!(::core::option::Option::Some(#value));
    let condition = options.condition.as_ref();
    let flags = [
        ("reads_dirty", condition.is_some_and(|it| may_read_dirty(it.0.to_token_stream()))),
        ("reset", options.reset.is_present()),
        ("notify", options.notify.is_some()),
        ("from_owner", options.from.as_ref().is_some_and(|from| from == "owner")),
        ("from_server", options.from.as_ref().is_some_and(|from| from == "server")),
        ("location", options.location.is_present()),
        ("velocity", options.velocity.is_present()),
        ("rotation", options.rotation.is_present()),
        ("state", options.state.is_present()),
        ("predict", options.predict.is_present()),
        ("interpolate", options.interpolate.is_present()),
        ("rewind", options.rewind.is_present()),
    ];
    let distance = |distance| some(as_float(distance, quote!(f64)));
    let values = [
        ("condition", condition.map(|Condition(_, text)| some(quote!(#text)))),
        ("tolerance", options.tolerance.as_ref().map(distance)),
        ("since", options.since.as_ref().map(|since| (**since).into_token_stream())),
        ("snap", options.snap.as_ref().map(distance)),
    ];
    let flags = flags.map(|(name, is_set)| (name, is_set.then(|| quote!(true))));
    let members = flags.into_iter().chain(values).filter_map(|(name, value)| {
        let (name, value) = (format_ident!("{name}"), value?);
        Some(quote!(#name: #value,))
    });
    let (private, members) = (private(), members.collect::<TokenStream>());
    match members.is_empty() {
        true => quote!(#private::FieldOptions::NONE),
        false => quote!(#private::FieldOptions { #members ..#private::FieldOptions::NONE }),
    }
}

/// True unless each use of `net` plainly names another of its members.
fn may_read_dirty(tokens: TokenStream) -> bool {
    const OTHERS: [&str; 7] =
        ["owner", "subscribed", "initial", "replay", "role", "remote_role", "in_group"];
    let trees: Vec<_> = tokens.into_iter().collect();
    trees.iter().enumerate().any(|(index, tree)| match (tree, &trees[index + 1..]) {
        (TokenTree::Group(group), _) => may_read_dirty(group.stream()),
        (TokenTree::Ident(name), [TokenTree::Punct(dot), TokenTree::Ident(member), ..])
            if name == "net" && dot.as_char() == '.' =>
        {
            !OTHERS.iter().any(|other| member == other)
        }
        (TokenTree::Ident(name), _) => name == "net",
        _ => false,
    })
}

fn put(field @ Field { member, ty, encoding, .. }: &Field) -> TokenStream {
    let rule = encoding.rule(ty);
    match flattened(field) {
        Some(inner) => quote!(#inner::quantize(&this.#member, row);),
        None => quote_spanned!(at(ty)=> row.put::<#ty, _>(#rule, &this.#member);),
    }
}

fn get(field @ Field { member, ty, encoding, .. }: &Field) -> TokenStream {
    let rule = encoding.rule(ty);
    match flattened(field) {
        Some(inner) => quote!(#inner::dequantize(&mut this.#member, row);),
        None => quote_spanned!(at(ty)=> row.get::<#ty, _>(#rule, &mut this.#member);),
    }
}

/// The bits of the field, or of a flattened struct's, if their conditions are false.
fn hidden(index: &TokenStream, field @ Field { member, .. }: &Field) -> Option<TokenStream> {
    if let Some(inner) = flattened(field) {
        let bits = quote!(#inner::hidden(&__netrole_actor.#member, __netrole_net));
        return Some(quote!(#bits.unbounded_shl(#index as u32)));
    }
    let Condition(expr, _) = field.options.condition.as_ref()?;
    let body = replace(expr.to_token_stream(), &|name| {
        let local =
            if name == "self" { "__netrole_actor" } else { (name == "net").then_some("net")? };
        Some(Ident::new(local, at(name)).into_token_stream())
    });
    // A closure, so that a condition may use `return`.
    let condition = quote!(|__netrole_actor: &Self, net: &__netrole::Net<'_>| -> bool { #body });
    Some(
        quote!((!(#condition)(__netrole_actor, __netrole_net) as u128).unbounded_shl(#index as u32)),
    )
}

/// How to read and to set the location, if this field can hold it.
fn location(field @ Field { member, options, .. }: &Field) -> Option<(TokenStream, TokenStream)> {
    if let Some(inner) = flattened(field) {
        let set = quote!(#inner::set_location(&mut this.#member, location));
        return Some((quote!(#inner::location(&this.#member)), set));
    }
    let (private, access) = (private(), access(field));
    options.location.is_present().then(|| {
        let get = quote!(#private::Access::location(#access, &this.#member));
        (get, quote!(#private::Access::set(#access, &mut this.#member, location)))
    })
}

/// How to read and to set the rotation, if this field can hold it.
fn rotation(
    field @ Field { member, ty, options, .. }: &Field,
) -> Option<(TokenStream, TokenStream)> {
    if let Some(inner) = flattened(field) {
        let set = quote!(#inner::set_rotation(&mut this.#member, rotation));
        return Some((quote!(#inner::rotation(&this.#member)), set));
    }
    let orientation = quote_spanned!(at(ty)=> <#ty as __netrole::Orientation>);
    options.rotation.is_present().then(|| {
        let get = quote!(::core::option::Option::Some(#orientation::to_xyzw(&this.#member)));
        (get, quote!(#orientation::set_xyzw(&mut this.#member, rotation)))
    })
}

/// Clones a predicted field if it is among `fields`, and gives its bit if its type allowed that.
fn clone(
    index: &TokenStream,
    field @ Field { member, ty, options, .. }: &Field,
) -> Option<TokenStream> {
    let chosen = quote!(fields.unbounded_shr(#index as u32));
    let cloned = match flattened(field) {
        Some(inner) => quote!(#inner::clone_predicted(&from.#member, &mut to.#member, #chosen)),
        None if options.predict.is_present() || options.state.is_present() => quote! {
            ((#chosen & 1 == 1
                && __netrole::__private::Conversions::<#ty>(::core::marker::PhantomData)
                    .clone_field(&from.#member, &mut to.#member)) as u128)
        },
        None => return None,
    };
    Some(quote!(#cloned.unbounded_shl(#index as u32)))
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn a_condition_may_read_dirty_unless_it_plainly_does_not() {
        assert!(!may_read_dirty(quote!(net.owner || (net.in_group(self.dirty) && self.is_on))));
        assert!(may_read_dirty(quote!(net.owner || (self.is_on && net.dirty))));
        assert!(may_read_dirty(quote!(self.shows(net))));
        assert!(may_read_dirty(quote!(net.suits_the_game())));
    }
}
