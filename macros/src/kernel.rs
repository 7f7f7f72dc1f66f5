//! `#[kernel]`: a function becomes a body, a descriptor under its own name, and an entry point for
//! each instance.
//!
//! Every `unsafe` here has this macro's span, and the user's expressions are never inside one, so
//! a crate that forbids unsafe code can use the attribute and gains nothing unsafe by it.

use std::hash::{DefaultHasher, Hash, Hasher};

use proc_macro2::TokenStream;
use quote::{ToTokens, format_ident, quote};
use syn::ext::IdentExt;
use syn::{
    Error, FnArg, GenericArgument, GenericParam, Ident, ItemFn, Result, ReturnType, Signature, Type,
};

use crate::options::Options;
use crate::params::{bare, param_type};

const MAX_PARAMS: usize = 16;

pub fn generic_name(param: &GenericParam) -> Option<&Ident> {
    match param {
        GenericParam::Type(param) => Some(&param.ident),
        GenericParam::Const(param) => Some(&param.ident),
        GenericParam::Lifetime(_) => None,
    }
}

struct Kernel {
    name: Ident,
    body: Ident,
    marker: Ident,
    generics: Vec<GenericParam>,
    params: Vec<TokenStream>,
    options: Options,
    /// Tells apart kernels that share a path and a signature, and exposes stale PTX.
    source_hash: String,
}

pub fn expand(options: TokenStream, function: TokenStream) -> Result<TokenStream> {
    let mut hasher = DefaultHasher::new();
    function.to_string().hash(&mut hasher);
    let ItemFn { attrs, vis, sig, block, .. } = syn::parse2(function)?;
    let kernel = Kernel {
        name: sig.ident.clone(),
        body: format_ident!("__{}_body", sig.ident),
        marker: format_ident!("__{}", sig.ident),
        generics: sig.generics.params.iter().cloned().collect(),
        params: params(&sig)?,
        options: Options::parse(options)?,
        source_hash: format!("{:x}", hasher.finish()),
    };
    let instances = kernel.options.instances(&sig.generics)?;
    let instances = instances.iter().map(|arguments| kernel.instance(arguments));

    let Kernel { name, body, marker, generics, params, .. } = &kernel;
    let (docs, attrs): (Vec<_>, Vec<_>) =
        attrs.iter().partition(|attr| attr.path().is_ident("doc"));
    let names: Vec<_> = generics.iter().filter_map(generic_name).collect();
    let types = sig.generics.type_params().map(|param| &param.ident);
    let unbounded = generics.iter().map(|param| match param {
        GenericParam::Type(param) => param.ident.to_token_stream(),
        other => other.to_token_stream(),
    });
    let bounds = sig.generics.where_clause.iter().flat_map(|clause| &clause.predicates);
    let body_signature = Signature { ident: body.clone(), ..sig.clone() };
    Ok(quote! {
        #(#attrs)*
        #[inline(always)]
        #[allow(clippy::too_many_arguments)]
        #body_signature #block

        #[doc(hidden)]
        #[allow(non_camel_case_types)]
        #vis struct #marker<#(#unbounded),*>(::core::marker::PhantomData<(#(#types,)*)>);

        #(#docs)*
        #[inline]
        #[allow(mismatched_lifetime_syntaxes, clippy::type_complexity)]
        #vis fn #name<#(#generics),*>(
            _: ::cuprim_device::abi::Describe<'static>,
        ) -> ::cuprim_device::Kernel<(#(<#params as ::cuprim_device::abi::Param>::Kind,)*)>
        where
            #marker<#(#names),*>: ::cuprim_device::abi::Listed,
            #(#bounds,)*
        {
            let info = <#marker<#(#names),*> as ::cuprim_device::abi::Listed>::info();
            unsafe { ::cuprim_device::Kernel::new(info) }
        }

        #(#instances)*
    })
}

/// Checks the signature, and gives the `Param` type of everything after the block.
fn params(sig: &Signature) -> Result<Vec<TokenStream>> {
    let refuse = |tokens: &dyn ToTokens, message| Err(Error::new_spanned(tokens, message));
    if let syn::Safety::Unsafe(unsafety) = &sig.safety {
        return refuse(unsafety, "a launch is safe, so a kernel cannot be `unsafe`");
    }
    if sig.asyncness.is_some() || sig.constness.is_some() || sig.abi.is_some() {
        return refuse(sig, "a kernel is a plain `fn`");
    }
    if let ReturnType::Type(_, ty) = &sig.output {
        return refuse(ty, "a kernel returns nothing; write results through a parameter");
    }
    if let Some(lifetime) = sig.generics.lifetimes().next() {
        return refuse(lifetime, "leave lifetimes out: every parameter lasts for the launch");
    }
    let mut types = sig.inputs.iter().map(|input| match input {
        FnArg::Typed(input) => Ok(&*input.ty),
        FnArg::Receiver(receiver) => {
            Err(Error::new_spanned(receiver, "a kernel cannot be a method"))
        }
    });
    let first = types.next().transpose()?.map(bare);
    if !matches!(first, Some(Type::Reference(block)) if block.mutability.is_some()) {
        return refuse(&sig.ident, "a kernel's first parameter is `&mut Block`");
    }
    if sig.inputs.len() > 1 + MAX_PARAMS {
        return refuse(
            &sig.inputs,
            "a kernel takes at most 16 parameters after the block; group values in a `Pod` struct",
        );
    }
    types.map(|ty| param_type(ty?)).collect()
}

impl Kernel {
    fn instance(&self, arguments: &[GenericArgument]) -> TokenStream {
        let Self { name, body, marker, generics, params, source_hash, .. } = self;
        let aliases = generics.iter().zip(arguments).map(|(param, argument)| match param {
            GenericParam::Const(syn::ConstParam { ident, ty, .. }) => {
                quote!(const #ident: #ty = #argument;)
            }
            _ => {
                let ident = generic_name(param);
                quote!(type #ident = #argument;)
            }
        });
        let mut suffix = format!("::{}", name.unraw());
        if !arguments.is_empty() {
            // Braces would be placeholders in the `asm!` comment that carries the path.
            let list = quote!(#(#arguments),*).to_string().replace([' ', '\n', '{', '}'], "");
            suffix = format!("{suffix}<{list}>");
        }
        let path = quote!(::core::concat!(::core::module_path!(), #suffix));
        let shape = self.options.shape_arguments();
        let abi = quote!(::cuprim_device::abi);
        let kinds: Vec<_> =
            params.iter().map(|param| quote!(<#param as #abi::Param>::Kind)).collect();
        let pointers: Vec<_> =
            (0..params.len()).map(|index| format_ident!("__pointer{index}")).collect();
        let data: Vec<_> = (0..params.len()).map(|index| format_ident!("__data{index}")).collect();
        quote! {
            unsafe impl #abi::Listed for #marker<#(#arguments),*> {
                #[inline]
                #[allow(dead_code, unused_mut, unused_unsafe, unused_variables)]
                #[allow(clippy::too_many_arguments, clippy::type_complexity)]
                fn info() -> &'static #abi::KernelInfo {
                    #(#aliases)*

                    const __SHAPE: #abi::Shape = #abi::Shape::new(
                        #abi::Facts::named(::core::concat!(#source_hash, ::core::env!("CARGO_PKG_VERSION")))
                            #(.and(<#params as #abi::Param>::FACTS))*,
                        #shape,
                    );

                    #[inline(always)]
                    unsafe fn __run(
                        __spill: #abi::Spill,
                        #((#pointers, #data): (<#kinds as #abi::Kind>::Pointer, <#kinds as #abi::Kind>::Data)),*
                    ) {
                        let __shape = __SHAPE;
                        let mut __entry = unsafe { #abi::Entry::new(&__shape, __spill) };
                        #(let #data = unsafe { <#params as #abi::Param>::bind(#pointers, #data, &mut __entry) };)*
                        #body::<#(#arguments),*>(&mut __entry.finish(), #(#data),*);
                    }

                    unsafe fn __measure(mut __arguments: #abi::Arguments) -> #abi::Footprint {
                        let mut __footprint = <#abi::Footprint as ::core::default::Default>::default();
                        #(<#params as #abi::Param>::measure(
                            unsafe { __arguments.take::<#kinds>().1 },
                            &mut __footprint,
                        );)*
                        __footprint
                    }

                    static __INFO: #abi::KernelInfo = #abi::KernelInfo::new(
                        #path,
                        __SHAPE,
                        __measure,
                        ::cuprim_device::__kernel_entry!(__run, #path, __SHAPE, #((#pointers, #data, #kinds)),*),
                    );
                    &__INFO
                }
            }
        }
    }
}
