//! Corrects a block of a QR code, with Berlekamp and Massey's algorithm and Forney's, over GF(256).
//!
//! Polynomials have their constant term first. A block, as a polynomial, has it last.

const MODULUS: u16 = 0x11D;
const ORDER: usize = 255;

/// The powers of 2, and their inverse.
static TABLES: ([u8; ORDER], [u8; 256]) = {
    let (mut powers, mut logarithms, mut value, mut exponent) = ([0; ORDER], [0; 256], 1, 0);
    while exponent < ORDER {
        powers[exponent] = value as u8;
        logarithms[value as usize] = exponent as u8;
        value = (value << 1) ^ ((value >> 7) * MODULUS);
        exponent += 1;
    }
    (powers, logarithms)
};

fn power(exponent: usize) -> u8 {
    TABLES.0[exponent % ORDER]
}

fn logarithm(value: u8) -> usize {
    TABLES.1[usize::from(value)].into()
}

fn times(a: u8, b: u8) -> u8 {
    if a == 0 || b == 0 { 0 } else { power(logarithm(a) + logarithm(b)) }
}

fn over(a: u8, b: u8) -> u8 {
    times(a, power(ORDER - logarithm(b)))
}

fn evaluate<'a>(polynomial: impl DoubleEndedIterator<Item = &'a u8>, x: u8) -> u8 {
    polynomial.rfold(0, |sum, &term| times(sum, x) ^ term)
}

/// One coefficient of the product of two polynomials.
fn product_term(a: &[u8], b: &[u8], degree: usize) -> u8 {
    a.iter().zip(b[..=degree].iter().rev()).fold(0, |sum, (&a, &b)| sum ^ times(a, b))
}

fn syndromes(block: &[u8], checks: usize) -> Vec<u8> {
    (0..checks).map(|index| evaluate(block.iter().rev(), power(index))).collect()
}

/// The polynomial whose roots say where the errors are, and how many there are.
fn locator(syndromes: &[u8]) -> (Vec<u8>, usize) {
    let (mut locator, mut earlier, mut errors) = (vec![1], vec![1], 0);
    for step in 0..syndromes.len() {
        earlier.insert(0, 0);
        let discrepancy = product_term(&locator, syndromes, step);
        let before = locator.clone();
        locator.resize(locator.len().max(earlier.len()), 0);
        locator.iter_mut().zip(&earlier).for_each(|(term, &other)| *term ^= times(other, discrepancy));
        if discrepancy != 0 && 2 * errors <= step {
            earlier = before.iter().map(|&term| over(term, discrepancy)).collect();
            errors = step + 1 - errors;
        }
    }
    (locator, errors)
}

/// Mends a block that ends in `checks` check bytes. None if it has more than half as many errors.
pub(super) fn correct(block: &mut [u8], checks: usize) -> Option<()> {
    let found = syndromes(block, checks);
    let (locator, errors) = locator(&found);
    let evaluator: Vec<u8> = (0..checks).map(|degree| product_term(&locator, &found, degree)).collect();
    let odd_terms: Vec<u8> = locator.iter().zip([0, 1].iter().cycle()).map(|(term, is_odd)| term * is_odd).collect();
    for (degree, byte) in block.iter_mut().rev().enumerate() {
        let x = power(ORDER - degree);
        if evaluate(locator.iter(), x) == 0 {
            *byte ^= over(evaluate(evaluator.iter(), x), evaluate(odd_terms.iter(), x));
        }
    }
    (2 * errors <= checks && syndromes(block, checks).iter().all(|&syndrome| syndrome == 0)).then_some(())
}

#[cfg(test)]
mod tests {
    use super::*;

    /// The standard's example, "01234567" at level M.
    const BLOCK: [u8; 26] =
        *b"\x10\x20\x0C\x56\x61\x80\xEC\x11\xEC\x11\xEC\x11\xEC\x11\xEC\x11\xA5\x24\xD4\xC1\xED\x36\xC7\x87\x2C\x55";

    #[test]
    fn ten_check_bytes_mend_five_errors_and_notice_six() {
        let mut damaged = BLOCK;
        for errors in 0..=6 {
            let mut block = damaged;
            assert_eq!(correct(&mut block, 10).map(|()| block), (errors <= 5).then_some(BLOCK), "{errors} errors");
            damaged[errors * 4 + 1] ^= 0x35 + errors as u8;
        }
    }
}
