//! Files as people save them give the same rows as clean ones, or a message that names the cause.

use std::io::{Cursor, Write};

use gannet_io::{Lines, Source, Table, Time, Value, write_atomically};
use proptest::prelude::*;

const CLEAN: &str = "bytes,rate,service,label\n1200,0.5,http,benign\n35,,café,attack\n7,1234.25,,benign\n";

fn source(bytes: impl Into<Vec<u8>>) -> gannet_io::Result<Source> {
    Source::from_reader("sample", Cursor::new(bytes.into()))
}

/// The header and each row, with every cell as the value it was read as.
fn read(table: gannet_io::Result<Table>) -> gannet_io::Result<Vec<Vec<String>>> {
    let table = table?;
    let mut rows = vec![table.columns().to_vec()];
    for batch in table {
        let (batch, width) = (batch?, rows[0].len());
        rows.extend(
            (0..batch.rows())
                .map(|row| (0..width).map(|column| format!("{:?}", batch.value(row, column))).collect()),
        );
        rows.extend(
            batch.faults().iter().map(|(row, fault)| vec![format!("line {}: {fault}", batch.line(*row))]),
        );
    }
    Ok(rows)
}

fn rows(bytes: impl Into<Vec<u8>>) -> Vec<Vec<String>> {
    read(source(bytes).and_then(Table::new)).unwrap()
}

fn refusal(bytes: impl Into<Vec<u8>>) -> String {
    read(source(bytes).and_then(Table::new)).unwrap_err().to_string()
}

fn gzip(bytes: &[u8]) -> Vec<u8> {
    let mut encoder = flate2::write::GzEncoder::new(Vec::new(), flate2::Compression::fast());
    encoder.write_all(bytes).unwrap();
    encoder.finish().unwrap()
}

fn zip(members: &[(&str, &str)]) -> Vec<u8> {
    let mut archive = zip::ZipWriter::new(Cursor::new(Vec::new()));
    for (name, text) in members {
        archive.start_file(*name, zip::write::SimpleFileOptions::default()).unwrap();
        archive.write_all(text.as_bytes()).unwrap();
    }
    archive.finish().unwrap().into_inner()
}

#[test]
fn every_form_of_a_table_reads_the_same() {
    let expected = rows(CLEAN);
    assert_eq!(expected[2], ["Number(35.0)", "Missing", "Text(\"café\")", "Text(\"attack\")"]);
    let arff = "% note\n@RELATION r\n@attribute bytes real\n@attribute 'rate' real\n@attribute service {http, 'café'}\n\
        @attribute label{benign,attack}\n@data\n1200, 0.5, http, benign\n% more\n35,?,'café',attack\n7,1234.25,?,benign\n";
    let json = r#"{"bytes":1200,"rate":0.5,"service":"http","label":"benign"}
        {"label":"attack","bytes":35,"rate":null,"service":"café"}

        {"bytes":7,"rate":1234.25,"label":"benign"}"#;
    let forms: [(&str, Vec<u8>); 21] = [
        ("tabs", CLEAN.replace(',', "\t").into()),
        ("decimal commas", CLEAN.replace(',', ";").replace('.', ",").into()),
        (
            "grouped thousands",
            CLEAN
                .replace(',', ";")
                .replace('.', ",")
                .replace("1234", "1.234")
                .replace("1200", "1 200")
                .into(),
        ),
        ("byte-order mark", format!("\u{feff}{CLEAN}").into()),
        ("UTF-16", format!("\u{feff}{CLEAN}").encode_utf16().flat_map(u16::to_le_bytes).collect()),
        ("Windows line ends", CLEAN.replace('\n', "\r\n").into()),
        ("old Mac line ends", CLEAN.replace('\n', "\r").into()),
        ("title rows", format!("Flows,,,\nExported, by the sensor\n\n{CLEAN}").into()),
        ("blank rows", CLEAN.replace('\n', "\n\n,,,\n").into()),
        ("padding and words for nothing", CLEAN.replace(",,", ",NA,").replace(',', " , ").into()),
        ("trailing delimiters", CLEAN.replace('\n', ",\n").into()),
        ("a repeated header", CLEAN.replace("35,", "bytes,rate,service,label\n35,").into()),
        ("gzip", gzip(CLEAN.as_bytes())),
        ("zstd", zstd::encode_all(CLEAN.as_bytes(), 1).unwrap()),
        ("zip", zip(&[("__MACOSX/._a.csv", "x"), ("README.txt", "x"), ("a.csv", CLEAN)])),
        ("ARFF", arff.into()),
        ("JSON Lines", json.into()),
        ("Parquet", gzip(include_bytes!("tables/flows.parquet"))),
        ("ods", include_bytes!("tables/flows.ods").into()),
        ("xls", gzip(include_bytes!("tables/flows.xls"))),
        ("xlsx", include_bytes!("tables/flows.xlsx").into()),
    ];
    for (name, bytes) in forms {
        assert_eq!(rows(bytes), expected, "{name}");
    }
}

#[test]
fn tells_a_header_from_a_first_row() {
    assert_eq!(rows(CLEAN.split_once('\n').unwrap().1)[1..], rows(CLEAN)[1..]);
    for (text, columns) in [
        ("a.example,benign\nb.example,phishing\n", "column_1 column_2"),
        ("url,label\na.example,benign\nb.example,phishing\n", "url label"),
        (",a, a ,b c\n0,1,2,3\n", "column_1 a a.1 b c"),
        ("0,1,2,3,label\n5,5,5,5,1\n6,6,6,6,0\n", "0 1 2 3 label"),
    ] {
        assert_eq!(rows(text)[0].join(" "), columns);
    }
    let kdd = &rows(format!("0,tcp,http,SF,{}normal,21\n", "0,".repeat(37)))[0];
    assert_eq!([&kdd[1], &kdd[41], &kdd[42]], ["protocol_type", "label", "difficulty"]);
}

#[test]
fn an_ambiguous_number_stays_text() {
    let table = Table::new(source("a;b\n1,234;1\n5;2\n").unwrap()).unwrap();
    assert_eq!(table.first_rows().unwrap().value(0, 0), Value::Text("1,234"));
}

#[test]
fn a_point_that_may_group_thousands_is_not_read_as_a_decimal_mark() {
    assert_eq!(rows("a;b\n1.234;x\n512;y\n")[1][0], "Text(\"1.234\")");
    for clear in ["a,b\n1.234,x\n512,y\n", "a;b\n1.234;x\n2.500;y\n", "a;b\n1.234;0.5\n512;1\n"] {
        assert_eq!(rows(clear)[1][0], "Number(1.234)", "{clear}");
    }
}

#[test]
fn parquet_s_types_keep_their_meaning() {
    let table = Table::new(source(include_bytes!("tables/types.parquet")).unwrap()).unwrap();
    assert_eq!(table.columns(), ["nanoseconds", "identifier", "share", "half"]);
    let batch = table.first_rows().unwrap();
    assert_eq!(Time::parse(&batch.text(0, 0)), Time::parse("2025/01/31 10:00:01"));
    assert!(batch.is_time(0) && Time::parse(&batch.text(0, 0)).is_some());
    assert_eq!(batch.text(0, 1), "1152921504606846977");
    assert_eq!([batch.value(0, 2), batch.value(0, 3)], [-0.25, 1.5].map(Value::Number));
    assert!(
        (0..4).all(|column| batch.value(1, column) == Value::Missing && batch.text(1, column).is_empty())
    );
}

#[test]
fn a_stray_cell_far_from_a_sheet_s_table_spoils_its_own_row_alone() {
    let read = rows(include_bytes!("tables/far-cell.xlsx"));
    assert_eq!(read[..4], rows(CLEAN));
    assert!(read[5][0].starts_with("line 1048576: the row has 16383 cells"), "{read:?}");
}

#[test]
fn iscx_columns_are_derived_however_its_header_and_times_are_written() {
    for time in ["2010-06-13T23:57:19", "6/13/2010 11:57 PM", "13 Jun 2010 23:57"] {
        let row = format!("a,192.0.2.1,,{time},\n");
        let read = rows(format!("APPNAME,Source,destination,startDateTime,stopDateTime\n{row}b,,,,\n"));
        assert_eq!(read[1][7..9], ["Number(23.0)", "Number(57.0)"], "{time}");
    }
}

#[test]
fn iscx_payloads_need_not_be_utf8() {
    let read = rows(
        b"<dataroot><T><appName>a\xFFb</appName><sourcePayloadAsUTF>\xC3</sourcePayloadAsUTF></T></dataroot>",
    );
    assert!(read[1][0].contains("a\u{FFFD}b"), "{read:?}");
}

#[test]
fn a_ragged_row_is_reported_with_its_line() {
    for end in ["\n", "\r\n"] {
        let read = rows(format!("{CLEAN}\n1,2\n3,4,x,y\n").replace('\n', end));
        assert_eq!(read.last().unwrap()[0], "line 6: the row has 2 cells where the table has 4 columns");
    }
}

#[test]
fn refusals_name_the_cause() {
    let endless = format!("{CLEAN}1,2,\"{}", "x".repeat(17 << 20));
    let repeated = format!(r#"<table:table-row table:number-rows-repeated="300000">{}"#, "a".repeat(9000));
    let nested = (0..5).fold(CLEAN.as_bytes().to_vec(), |bytes, _| gzip(&bytes));
    for (bytes, cause) in [
        (Vec::new(), "empty"),
        (zip(&[("a.csv", CLEAN), ("b.csv", CLEAN)]), "several tables: a.csv, b.csv"),
        (gzip(CLEAN.as_bytes())[..40].to_vec(), "sample: "),
        (CLEAN.encode_utf16().flat_map(u16::to_le_bytes).collect(), "not text"),
        ("[\n{\n\"a\": 1\n}\n]".into(), "not JSON Lines"),
        (endless.into(), "limit of 16 MiB"),
        ("a,".repeat(70_000).into(), "the limit is 65536"),
        (zip(&[("content.xml", &repeated)]), "limit of 1 GiB of text"),
        (nested, "compressed more than"),
    ] {
        let message = refusal(bytes);
        assert!(message.contains(cause), "{message}");
    }
}

#[test]
fn a_member_that_claims_to_be_huge_is_not_unpacked() {
    let mut archive = zip::ZipWriter::new(Cursor::new(Vec::new()));
    archive.start_file("a.csv", zip::write::SimpleFileOptions::default().large_file(true)).unwrap();
    archive.write_all(&[b'a'; 12_345]).unwrap();
    let mut bytes = archive.finish().unwrap().into_inner();
    let size = bytes.windows(8).rposition(|eight| eight == 12_345u64.to_le_bytes()).unwrap();
    bytes[size + 5] = 1;
    assert!(refusal(bytes).contains("limit of 16 GiB"));
}

#[test]
fn an_upload_unpacks_no_further_than_its_limit() {
    let text = CLEAN.repeat(30_000);
    for bytes in
        [gzip(text.as_bytes()), zstd::encode_all(text.as_bytes(), 1).unwrap(), zip(&[("a.csv", &text)])]
    {
        let table = Source::from_upload("sample", Cursor::new(bytes), 1).and_then(Table::new);
        assert!(read(table).unwrap_err().cause.contains("limit of 1 MiB"));
    }
}

#[test]
fn a_member_is_picked_by_name() {
    let folder = tempfile::tempdir().unwrap();
    let path = folder.path().join("both.zip");
    std::fs::write(&path, zip(&[("a.csv", "x,y\n1,2\n"), ("b.csv", CLEAN)])).unwrap();
    assert_eq!(read(Table::open(&format!("{}::b.csv", path.display()))).unwrap(), rows(CLEAN));
    assert!(
        read(Table::open(&format!("{}::c.csv", path.display())))
            .unwrap_err()
            .cause
            .contains("it holds a.csv, b.csv")
    );
}

#[test]
fn a_failed_write_leaves_the_old_file_and_nothing_else() {
    let folder = tempfile::tempdir().unwrap();
    let path = folder.path().join("model");
    write_atomically(&path, |out| out.write_all(b"old")).unwrap();
    write_atomically(&path, |out| {
        out.write_all(&[0; 100_000]).and(Err(std::io::ErrorKind::StorageFull.into()))
    })
    .unwrap_err();
    assert_eq!(std::fs::read(&path).unwrap(), b"old");
    assert_eq!(folder.path().read_dir().unwrap().count(), 1);
}

fn lines(source: Source, longest: usize) -> Vec<(u64, String)> {
    let chunks = Lines::new(source, longest).unwrap().map(Result::unwrap);
    chunks
        .flat_map(|chunk| chunk.lines().map(|(number, line)| (number, line.to_owned())).collect::<Vec<_>>())
        .collect()
}

#[test]
fn an_endless_line_is_cut_and_the_next_is_read() {
    let read = lines(source(format!("{}\nnext", "x".repeat(9 << 20))).unwrap(), 1000);
    assert!((1001..1 << 20).contains(&read[0].1.len()));
    assert_eq!(read[1], (2, "next".into()));
}

/// Hands over a few bytes at a time, as a slow pipe does.
struct Trickle(Cursor<Vec<u8>>, usize);

impl std::io::Read for Trickle {
    fn read(&mut self, buffer: &mut [u8]) -> std::io::Result<usize> {
        let length = buffer.len().min(self.1);
        self.0.read(&mut buffer[..length])
    }
}

proptest! {
    #![proptest_config(ProptestConfig { cases: 1000, rng_seed: prop::test_runner::RngSeed::Fixed(1), ..ProptestConfig::default() })]

    #[test]
    fn lines_do_not_depend_on_how_bytes_arrive(text in "([aé ]{0,3}(\n|\r\n|\r)?){0,12}", step in 1..6usize) {
        let plain = text.replace("\r\n", "\n").replace('\r', "\n");
        let expected: Vec<_> = (1..).zip(plain.lines().map(str::to_owned)).filter(|(_, line)| !line.trim().is_empty()).collect();
        prop_assert_eq!(lines(Source::from_reader("pipe", Trickle(Cursor::new(text.into()), step)).unwrap(), 100), expected);
    }

        #[test]
    fn a_damaged_binary_table_is_read_or_refused(is_parquet: bool, damage in prop::collection::vec(any::<(prop::sample::Index, u8)>(), 1..4)) {
        let mut bytes: Vec<u8> = if is_parquet { include_bytes!("tables/types.parquet").into() } else { include_bytes!("tables/flows.xlsx").into() };
        damage.into_iter().for_each(|(at, byte)| *at.get_mut(&mut bytes) = byte);
        prop_assert!(read(source(bytes).and_then(Table::new)).err().is_none_or(|error| error.file == "sample"));
    }

    #[test]
    fn iscx_xml_gives_back_the_text_of_its_cells(name in "[a&<é\" ]{0,8}a", noise in "(<x>|</x>|<Tag/>|&|<!--|-->|</T>){0,4}") {
        let escaped = name.replace('&', "&amp;").replace('<', "&#60;");
        let xml = format!("<dataroot><T><appName>{escaped}</appName>{noise}</T></dataroot>");
        match Table::new(source(xml).unwrap()) {
            Ok(table) => prop_assert_eq!(table.first_rows().unwrap().text(0, 0), name.trim()),
            Err(error) => prop_assert!(!noise.is_empty() && error.cause.starts_with("line 1: ")),
        }
    }

    #[test]
    fn a_number_is_the_same_in_every_notation(thousands in 1..999u32, units in 0..1000u32, cents in 0..100u32, notation in 0..4usize) {
        let (grouping, mark) = [("", "."), (",", "."), (".", ","), ("\u{a0}", ",")][notation];
        let expected: f64 = format!("-{thousands}{units:03}.{cents:02}").parse().unwrap();
        let table = Table::new(source(format!("a\tb\n-{thousands}{grouping}{units:03}{mark}{cents:02}\t1\n")).unwrap()).unwrap();
        prop_assert_eq!(table.first_rows().unwrap().value(0, 0), Value::Number(expected));
    }

    #[test]
    fn a_time_is_read_as_it_was_shown(millis in 100_000_001_000..4_000_000_000_000u64) {
        let time = Time::parse(&millis.to_string()).unwrap();
        prop_assert_eq!(time.micros() as u64, millis * 1000);
        for text in [time.to_string(), time.as_suricata(), time.to_string().replace('T', " ").replace('Z', "")] {
            prop_assert_eq!(Time::parse(&text), Some(time));
        }
    }

    #[test]
    fn any_text_gives_whole_rows_or_a_refusal(text in "(@relation r\n@attribute a\n@data\n|\\{\"a\":)?[a1.,;\t\"'{}é\r\n -]{0,60}") {
        if let Ok(rows) = read(source(text).and_then(Table::new)) {
            prop_assert!(rows.iter().all(|row| row.len() == rows[0].len() || row[0].starts_with("line")));
        }
    }
}
