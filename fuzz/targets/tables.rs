//! Tables in every format, and what training reads from them: numbers, labels, dates and costs.
#![no_main]

use std::io::{Cursor, Read, Write};
use std::sync::LazyLock;

use gannet_core::{Quiet, TrainOptions, train};
use gannet_io::{Table, Time};
use tempfile::NamedTempFile;

const WORKBOOK: &[u8] = include_bytes!("../../crates/gannet-io/tests/tables/flows.xlsx");
const SHEET: &str = "xl/worksheets/sheet1.xml";
const FLOWS: &str =
    "bytes,rate,service,label\n1200,0.5,http,benign\n35,,café,attack\n7,1234.25,,benign\n9,2,ssh,attack\n";

fn run(input: &[u8]) {
    match input {
        [b'S', sheet @ ..] => read(&workbook(sheet)),
        [b'T', table @ ..] => learn(table, None),
        [b'C', costs @ ..] => learn(FLOWS.as_bytes(), Some(costs)),
        _ => read(input),
    }
}

fn read(bytes: &[u8]) {
    let Ok(table) = gannet_fuzz::source(bytes).and_then(Table::new) else { return };
    let width = table.columns().len();
    for batch in table.map_while(Result::ok).take(4) {
        for (row, column) in (0..batch.rows().min(50)).flat_map(|row| (0..width).map(move |cell| (row, cell)))
        {
            std::hint::black_box((batch.value(row, column), Time::parse(&batch.text(row, column))));
        }
    }
}

fn member(name: &str) -> Vec<u8> {
    let (mut archive, mut bytes) = (zip::ZipArchive::new(Cursor::new(WORKBOOK)).unwrap(), Vec::new());
    archive.by_name(name).unwrap().read_to_end(&mut bytes).unwrap();
    bytes
}

/// The sample workbook with another sheet, which its compression would shield.
fn workbook(sheet: &[u8]) -> Vec<u8> {
    let mut old = zip::ZipArchive::new(Cursor::new(WORKBOOK)).unwrap();
    let mut new = zip::ZipWriter::new(Cursor::new(Vec::new()));
    for index in 0..old.len() {
        Some(old.by_index_raw(index).unwrap())
            .filter(|member| member.name_raw() != SHEET.as_bytes())
            .map(|member| new.raw_copy_file(member));
    }
    let stored = zip::write::SimpleFileOptions::default().compression_method(zip::CompressionMethod::Stored);
    new.start_file(SHEET, stored).unwrap();
    new.write_all(sheet).unwrap();
    new.finish().unwrap().into_inner()
}

fn learn(table: &[u8], costs: Option<&[u8]>) {
    static FILES: LazyLock<[NamedTempFile; 2]> =
        LazyLock::new(|| [(); 2].map(|()| NamedTempFile::new().unwrap()));
    let save = |file: usize, bytes| {
        std::fs::write(&FILES[file], bytes).unwrap();
        FILES[file].path().display().to_string()
    };
    let mut options =
        TrainOptions { holdout: Some(0.0), settings: vec!["trees=1".into()], ..Default::default() };
    // Training on URLs stops at this empty list, once it has read its rows.
    options.popular = Some("/dev/null".into());
    if let Some(costs) = costs {
        (options.learner, options.costs) = (Some("costly".into()), Some(save(1, costs)));
        options.settings.extend(["policy=cascade".into(), "budget=1".into()]);
    }
    let _ = train(&[save(0, table)], &options, &Quiet);
}

fn seeds() -> Vec<Vec<u8>> {
    let texts = [
        FLOWS,
        "Title;;\n\na;b;c\n1.234,5;\"x\"\"y\";2025-01-31 10:00:00\n−1 200;NA;03/Mar/2026:10:00:00 +0100\n",
        "% a\n@relation r\n@attribute 'a b' real\n@attribute c{x,y}\n@data\n1,'x'\n?,\"y\"\n{0 1}\n",
        "{\"a\":1,\"b\":{\"c\":[true],\"d\":null}}\n{\"a\":\"x\"}\n",
        "<dataroot><T><appName>a&amp;</appName><source>192.0.2.1</source><Tag><![CDATA[x]]></Tag>\
        <startDateTime>2010-06-13T23:57:19</startDateTime></T></dataroot>",
        "appName,source,destination,startDateTime,stopDateTime\na,192.0.2.1,x,6/13/2010 11:57 PM,0 1:2\nb,,,,\n",
        "Turl,label,date\nhttp://a.example,0,2025-01-31\nb.example/c,1,1700000000\nc.example,1,20250131\n",
        "Cfeature,cost,group\nbytes,1,a\nrate,,a\nservice,inf\n",
    ];
    let parquet = include_bytes!("../../crates/gannet-io/tests/tables/flows.parquet");
    let others = [format!("T{FLOWS}").into(), [&b"S"[..], &member(SHEET)].concat(), parquet.into()];
    texts.map(Vec::from).into_iter().chain(others).collect()
}

gannet_fuzz::target!(run, seeds());
