"""Invented documents. Their doses are not clinical facts."""

import json

TABLE = (
    "<table><caption>Table 1. Dosage</caption>"
    "<thead><tr><th>CrCl (mL/min)</th><th>Dose</th><th>Interval</th></tr>"
    '</thead><tbody><tr><td>30 to 59</td><td>125<sup>1</sup></td><td rowspan="2">daily</td></tr>'
    "<tr><td>&lt;30</td><td>50</td></tr></tbody></table>"
)
TABLE_ROWS = "CrCl (mL/min) | Dose | Interval\n30 to 59 | 125^1 | daily\n<30 | 50 | daily"

HANDBOOK = """\
# CKD handbook

## Blood pressure

Aim for a systolic pressure below 120 mmHg.

## Anaemia

The haemoglobin target is 10 to 11.5 g/dL.

## Hyperkalaemia

1. Repeat the sample.
2. Record an ECG.

## Glucophage

Stop it when the eGFR is below 30.

## Doses

| Drug | eGFR below 30 |
| --- | --- |
| Gabapentin | **300 mg** daily |
"""


def label(drug="zorbatinib", brand="Zorbex", version=1, date="20260101", dose="250 mg", **fields):
    return {
        "set_id": f"set-{drug}",
        "version": str(version),
        "effective_time": date,
        "openfda": {"generic_name": [f"{drug.upper()} MESYLATE"], "brand_name": [brand], "route": ["ORAL"]},
        "indications_and_usage": ["1 INDICATIONS AND USAGE It treats advanced renal cell carcinoma."],
        "dosage_and_administration": [
            "2 DOSAGE AND ADMINISTRATION Take with food. ( 2.1 ) Use less in renal impairment. ( 2.2 ) "
            f"2.1 Recommended Dosage The dose is {dose} daily, or 2.5 mg per kg. "
            "2.2 Dosage in Renal Impairment Reduce the dose as follows. "
            "Table 1. Dosage CrCl (mL/min) Dose Interval 30 to 59 125 1 daily <30 50 Review it monthly."
        ],
        "dosage_and_administration_table": [TABLE],
        "contraindications": ["4 CONTRAINDICATIONS Patients on dialysis."],
        "warnings_and_cautions": [
            "5 WARNINGS AND PRECAUTIONS 5.1 Lactic Acidosis Stop the drug if lactate rises. "
            "5.2 Chest Pain Management is by rest. Avoid hot weather and check blood pressure."
        ],
        "use_in_specific_populations": [
            "8 USE IN SPECIFIC POPULATIONS 8.1 Pregnancy There are no data. "
            "8.6 Renal Impairment Exposure doubles as kidney function falls."
        ],
        "pregnancy": ["8.1 Pregnancy There are no data."],
        **fields,
    }


def as_json(*labels):
    return json.dumps({"results": labels})


def spl(version=1):
    return f"""<?xml version="1.0" encoding="UTF-8"?>
<document xmlns="urn:hl7-org:v3"><effectiveTime value="20260301"/><setId root="SET-zorbatinib"/>
<versionNumber value="{version}"/><component><structuredBody>
<component><section><code code="48780-1"/><subject><manufacturedProduct><name>Zorbex</name>
<asEntityWithGeneric>
<genericMedicine><name>zorbatinib</name></genericMedicine></asEntityWithGeneric></manufacturedProduct>
</subject></section></component>
<component><section><code code="34068-7"/><title>2 DOSAGE AND ADMINISTRATION</title><component><section>
<title>2.3 Renal Impairment</title><text><paragraph>Use <content>less</content>.</paragraph>{TABLE}</text>
</section></component></section></component></structuredBody></component></document>"""


def pdf(*pages):
    """Each page is a list of (x, y, size, text), in Helvetica on US Letter."""
    objects = ["<</Type/Catalog/Pages 2 0 R>>", "", "<</Type/Font/Subtype/Type1/BaseFont/Helvetica>>"]
    kids = []
    for page in pages:
        stream = "\n".join(f"BT /F {size} Tf {x} {y} Td ({text}) Tj ET" for x, y, size, text in page)
        objects.append(f"<</Length {len(stream)}>>\nstream\n{stream}\nendstream")
        objects.append(
            f"<</Type/Page/Parent 2 0 R/MediaBox[0 0 612 792]/Contents {len(objects)} 0 R"
            "/Resources<</Font<</F 3 0 R>>>>>>"
        )
        kids.append(f"{len(objects)} 0 R")
    objects[1] = f"<</Type/Pages/Count {len(kids)}/Kids[{' '.join(kids)}]>>"
    text, offsets = "%PDF-1.4\n", ""
    for number, body in enumerate(objects, 1):
        offsets += f"{len(text):010} 00000 n \n"
        text += f"{number} 0 obj\n{body}\nendobj\n"
    size = len(objects) + 1
    trailer = f"trailer<</Size {size}/Root 1 0 R>>\nstartxref\n{len(text)}\n%%EOF"
    return f"{text}xref\n0 {size}\n0000000000 65535 f \n{offsets}{trailer}".encode()
