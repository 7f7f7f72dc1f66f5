//! A bit cast cannot read past its source.

fn main() {
    cuprim::bits::cast::<u32, u64>(1);
}
