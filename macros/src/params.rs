//! From a type as the user wrote it to the type that implements `Param`.

use proc_macro2::TokenStream;
use quote::quote_spanned;
use syn::spanned::Spanned;
use syn::{Error, Result, ReturnType, Type};

/// Sees through the invisible groups that `macro_rules!` puts round a type.
pub fn bare(mut ty: &Type) -> &Type {
    while let Type::Group(syn::TypeGroup { elem, .. }) | Type::Paren(syn::TypeParen { elem, .. }) =
        ty
    {
        ty = elem;
    }
    ty
}

/// Whether this is `&mut Block`, under whatever name. The compiler checks the rest.
pub fn is_block(ty: &Type) -> bool {
    matches!(bare(ty), Type::Reference(block) if block.mutability.is_some() && !matches!(bare(&block.elem), Type::Slice(_)))
}

pub fn returned(output: &ReturnType) -> Option<&Type> {
    if let ReturnType::Type(_, ty) = output { Some(ty) } else { None }
}

pub fn param_type(ty: &Type) -> Result<TokenStream> {
    let Type::Reference(reference) = bare(ty) else {
        return Ok(quote::quote!(#ty));
    };
    if reference.mutability.is_some() {
        let message =
            "every thread would get this `&mut`; take `Out<T>`, `Global<T>` or `&Mutex<T>`";
        return Err(Error::new_spanned(ty, message));
    }
    Ok(match bare(&reference.elem) {
        Type::Slice(syn::TypeSlice { elem, .. }) => {
            quote_spanned!(ty.span()=> <#elem as ::cuprim_device::abi::Referent>::Many)
        }
        one => quote_spanned!(ty.span()=> <#one as ::cuprim_device::abi::Referent>::One),
    })
}
