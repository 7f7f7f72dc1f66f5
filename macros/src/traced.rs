//! The attribute with which the device library tells the emulator its caller's line.

use proc_macro2::TokenStream;
use quote::ToTokens;
use syn::{Error, Ident, ItemFn, Result, parse_quote};

pub fn expand(options: TokenStream, function: TokenStream) -> Result<TokenStream> {
    let mut function: ItemFn = syn::parse2(function)?;
    if !function.attrs.iter().any(|attr| attr.path().is_ident("track_caller")) {
        function.attrs.push(parse_quote!(#[track_caller]));
    }
    match syn::parse2::<Option<Ident>>(options)? {
        Some(option) if option == "within" => {
            let enter = parse_quote!(let __call = crate::arch::Line::here().enter(););
            function.block.stmts.insert(0, enter);
            // Such a function is long, and a copy at every call would make kernels slow to compile.
            function.attrs.retain(|attr| !attr.path().is_ident("inline"));
        }
        Some(option) => return Err(Error::new_spanned(option, "the only option is `within`")),
        None => {}
    }
    Ok(function.into_token_stream())
}
