use proptest::prelude::*;

use super::*;
use crate::seeded;

const ADDRESS: u64 = 0x7000_0000_1000;

/// A string that stands at `ADDRESS`, before the format.
const LITERAL: &str = "text\0";

type Passed = (PrintfArgument, Vec<u64>);

fn integers(lane_bytes: u8, lanes: &[i64]) -> Passed {
    let mask = u64::MAX >> (64 - 8 * lane_bytes);
    let argument = PrintfArgument { is_float: false, lane_bytes, lanes: lanes.len() as u8 };
    (argument, lanes.iter().map(|&lane| lane as u64 & mask).collect())
}

fn floats(lane_bytes: u8, bits: &[u64]) -> Passed {
    (PrintfArgument { is_float: true, lane_bytes, lanes: bits.len() as u8 }, bits.to_vec())
}

fn int(value: i32) -> Passed {
    integers(4, &[value.into()])
}

fn double(value: f64) -> Passed {
    floats(8, &[value.to_bits()])
}

fn decode_words(format: &str, types: Vec<PrintfArgument>, words: &[u64]) -> String {
    let bytes = [LITERAL, format].concat().into_bytes();
    let data = ProgramData { size: bytes.len() as u64 + 1, bytes, ..ProgramData::default() };
    let buffer: Vec<u8> = [8 * words.len() as u64].iter().chain(words).flat_map(|word| word.to_le_bytes()).collect();
    String::from_utf8_lossy(&decode(&buffer, &[PrintfCall { arguments: types }], &data, ADDRESS)).into_owned()
}

fn record(passed: &[Passed]) -> Vec<u64> {
    [0, ADDRESS + LITERAL.len() as u64].into_iter().chain(passed.iter().flat_map(|(_, lanes)| lanes.clone())).collect()
}

fn print(format: &str, passed: &[Passed]) -> String {
    decode_words(format, passed.iter().map(|(argument, _)| *argument).collect(), &record(passed))
}

#[test]
fn integers_follow_their_flags() {
    for (format, value, expected) in [
        ("%5d|", -42, "  -42|"),
        ("%-5d|", 42, "42   |"),
        ("%+05d", 42, "+0042"),
        ("% i", 42, " 42"),
        ("%08.3d", -7, "    -007"),
        ("%.0d", 0, ""),
        ("%u", -1, "4294967295"),
        ("%hhd", 200, "-56"),
        ("%hx", -1, "ffff"),
        ("%#o", 8, "010"),
        ("%#.0o", 0, "0"),
        ("%#06X", 255, "0X00FF"),
        ("%#x", 0, "0"),
        ("%3c%%", 65, "  A%"),
    ] {
        assert_eq!(print(format, &[int(value)]), expected, "{format}");
    }
    assert_eq!(
        print("%ld %zu", &[integers(8, &[i64::MIN]), integers(8, &[1 << 40])]),
        "-9223372036854775808 1099511627776"
    );
    assert_eq!(print("%*.*d|", &[int(-5), int(3), int(7)]), "007  |");
}

#[test]
fn floats_are_rounded_exactly() {
    for (format, value, expected) in [
        ("%f", -0.0, "-0.000000"),
        ("%.0f", 2.5, "2"),
        ("%#.0f", 3.5, "4."),
        ("%.20f", 0.1, "0.10000000000000000555"),
        ("%+010.2f", 1.005, "+000001.00"),
        ("%e", 0.0, "0.000000e+00"),
        ("%.1E", 9.96e-300, "1.0E-299"),
        ("%g", 100000.0, "100000"),
        ("%g", 999999.5, "1e+06"),
        ("%g", 0.0001, "0.0001"),
        ("%G", 0.00001234, "1.234E-05"),
        ("%#.3g", 1.0, "1.00"),
        ("%.0g", 25.0, "2e+01"),
        ("%a", 0.1, "0x1.999999999999ap-4"),
        ("%A", -1024.0, "-0X1P+10"),
        ("%.1a", 1.96875, "0x2.0p+0"),
        ("%.0a", 1.5, "0x2p+0"),
        ("%#012.0a", 0.0, "0x000000.p+0"),
        ("%.15a", 5e-324, "0x0.000000000000100p-1022"),
        ("%06f", f64::NEG_INFINITY, "  -inf"),
        ("%#G", f64::NAN, "NAN"),
    ] {
        assert_eq!(print(format, &[double(value)]), expected, "{format}");
    }
}

#[test]
fn vectors_repeat_the_conversion() {
    assert_eq!(print("%#v3hhx", &[integers(1, &[1, -1, 0])]), "0x1,0xff,0");
    assert_eq!(print("%3v2hd %v2ld", &[integers(2, &[-1, 2]), integers(8, &[-1, 1 << 33])]), " -1,  2 -1,8589934592");
    assert_eq!(
        print("%.1v2hf %v2hlg", &[floats(2, &[0x3c00, 0xc100]), floats(4, &[0x3fc0_0000, 0])]),
        "1.0,-2.5 1.5,0"
    );
}

#[test]
fn strings_come_from_the_program_data() {
    let pointer = |address: u64| integers(8, &[address as i64]);
    assert_eq!(
        print("%s|%5.2s|%-4s|", &[pointer(ADDRESS), pointer(ADDRESS), pointer(ADDRESS + 2)]),
        "text|   te|xt  |"
    );
    assert_eq!(print("%s %s %p", &[pointer(0), pointer(ADDRESS + 999), pointer(0xab)]), "(null) (not a literal) 0xab");
}

#[test]
fn a_bad_conversion_is_printed_as_written() {
    assert_eq!(print("%n %v5d %d %d %", &[int(1)]), "%n %v5d 1 %d %");
}

#[test]
fn decoding_stops_at_a_broken_record() {
    let (good, types) = (record(&[int(1)]), vec![int(1).0]);
    assert_eq!(decode_words("%d;", types.clone(), &[&good[..], &good, &good[..2]].concat()), "1;1;");
    assert_eq!(decode_words("%d;", types, &[&good[..], &[9, ADDRESS, 0], &good].concat()), "1;");
}

#[test]
fn huge_widths_give_bounded_output() {
    let length = decode_words("%99999999999d", vec![int(1).0], &record(&[int(1)]).repeat(10_000)).len();
    assert!((MAX_OUTPUT_BYTES..MAX_OUTPUT_BYTES + (1 << 20)).contains(&length), "{length}");
}

proptest! {
    #![proptest_config(seeded(2000))]

    #[test]
    fn seventeen_digits_give_the_value_back(bits: u64) {
        let value = f64::from_bits(bits);
        prop_assume!(value.is_finite());
        for format in ["%.17g", "%.16e"] {
            prop_assert_eq!(print(format, &[double(value)]).parse(), Ok(value));
        }
    }

    #[test]
    fn text_after_any_conversion_survives(format in "(%[-+ #0*.v0-9hl]{0,6}[diouxXfeEgGaAcspn%]){0,4}", bits: [u64; 4], lane_bytes in 0..10u8) {
        let passed = vec![floats(lane_bytes, &bits); 3];
        let printed = print(&(format + "|end"), &passed);
        prop_assert!(printed.ends_with("|end"));
    }
}
