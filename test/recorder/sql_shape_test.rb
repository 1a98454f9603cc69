# frozen_string_literal: true

require "test_helper"
require "vmscope"

class SQLShapeTest < Minitest::Test
  SHAPES = {
    %(SELECT "t1".* FROM "t1" WHERE "t1"."id" = $1 LIMIT $2) => %(SELECT "t1".* FROM "t1" WHERE "t1"."id" = ? LIMIT ?),
    "SELECT a1\n  FROM t WHERE x IN (1, -2,3.5e-3, 0xFF, .5) AND y=-1 AND z-1 > 0 " =>
      "SELECT a1 FROM t WHERE x IN (?) AND y=? AND z-? > ?",
    "INSERT INTO t VALUES ('it''s', 1), ('', 2), (?, ?)" => "INSERT INTO t VALUES (?)",
    "SELECT $$a'b$$, x, $t$ $$ $t$ /* user 7 */ FROM é -- more\nLIMIT 1" => "SELECT ?, x, ? FROM é LIMIT ?",
    %(SELECT "a""'b", 'c\\\\', d) => %(SELECT "a""'b", ?, d),
    "SELECT 'a\\', 'secret'" => "SELECT ? ...", "SELECT a /* b /* c */ secret */" => "SELECT a ...",
    "SELECT 'secret" => "SELECT ? ...", "SELECT $a$ secret" => "SELECT ? ...", "" => ""
  }.freeze
  # Each is a literal or a comment in every dialect that the flag stands for.
  HIDDEN = { false => ["'%s'", "'a''%s'", "E'\\'%s'", "'%s\\'", "'%s\\\\'", "$$%s$$", "$x$'%s$$ $x$", "/* '%s */",
                       "/* /* */ %s */", "-- '%s\n", %('"%s'), "'-- %s'", "'/* %s'"],
             true => ["'%s'", %("%s"), %("\\"%s"), %("'%s"), "'\\'%s'", "# '%s\n", "-- %s\n", "/* \"%s */"] }.freeze

  def shape(sql, mysql: false) = VMScope.const_get(:SQL).shape(sql, mysql)

  def test_shapes
    assert_equal(SHAPES, SHAPES.to_h { |sql, _| [sql, shape(sql)] })
    assert_equal "SELECT `a` FROM t WHERE b = ? AND c--?",
                 shape(%(SELECT `a` FROM t WHERE b = "x" AND c--1 # y), mysql: true)
  end

  def test_a_long_list_is_one_value_and_a_long_statement_is_cut
    assert_equal "x IN (?) AND y", shape("x IN (#{[*1..200_000].join(", ")}) AND y")
    assert_match(/\A(column, ){59,60}.{0,8} \.\.\.\z/, shape("column, " * 1000))
  end

  def test_no_literal_or_comment_is_left
    random = Random.new(1)
    20_000.times do
      mysql = random.rand(2).zero?
      pieces = HIDDEN[mysql].map { format(_1, "secret") } + ["12345", "a", "`b'`", "=", ",", "(", ")", "$1"]
      sql = Array.new(random.rand(1..8)) { pieces.sample(random:) }.join(" ")
      refute_match(/secret|2345/, shape(sql, mysql:), sql)
    end
  end
end
