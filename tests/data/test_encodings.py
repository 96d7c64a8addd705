from pathlib import Path

import pytest

from modeling_mil import read_bags

LINES = {
    "cp1252": [["café"], ["Grüße, du Trottel"], ["don’t"], ["désolé pour le retard", "¡qué tonto eres!"]],
    "cp1251": [["ты дурак"], ["привет всем", "ты полный идиот", "хорошая игра"]],
    "cp932": [["お前は本当にバカだ"], ["こんにちは", "今日はいい天気ですね"]],
    "gbk": [["你真是个笨蛋"], ["大家好", "今天的比赛很精彩"]],
    "cp949": [["너는 정말 바보야"], ["안녕하세요", "오늘 경기 좋았어요"]],
    "cp1250": [["Jsi úplný hlupák", "Děkuji za pomoc, příteli"], ["Jesteś głupi", "żółć"]],
    "cp1254": [["Sen tam bir aptalsın", "teşekkür ederim arkadaşım"]],
    "cp1256": [["أنت غبي جدا", "شكرا لك يا صديقي"]],
    "big5": [["你真是個笨蛋", "今天的比賽很精彩"]],
    "utf-16": [["you clown"], ["ты дурак", "你好"]],
    "utf-16-le": [["you clown", "café"]],
}


@pytest.mark.parametrize("english_lines", [0, 3000])
@pytest.mark.parametrize(
    ("encoding", "texts"), [(name, found_set) for name, sets in LINES.items() for found_set in sets]
)
def test_a_table_reads_as_excel_saved_it_in_any_windows(encoding, texts, english_lines, caplog):
    texts = ["nice shot there"] * english_lines + texts
    Path("a.csv").write_text("thread,text\r\n" + "".join(f'1,"{text}"\r\n' for text in texts), encoding)
    assert read_bags("a.csv", bag_column="thread")[0]["texts"] == texts
    assert "a.csv is not UTF-8: reading it as" in caplog.text


def test_a_named_encoding_wins_and_utf_8_passes_in_silence(caplog):
    Path("a.csv").write_text("thread_id,text\n1,żółć\n", "cp1250")
    Path("b.csv").write_text("thread_id,text\n1,żółć\n", "utf-8")
    assert read_bags("a.csv", encoding="cp1250")[0]["texts"] == read_bags("b.csv")[0]["texts"] == ["żółć"]
    assert "UTF-8" not in caplog.text
