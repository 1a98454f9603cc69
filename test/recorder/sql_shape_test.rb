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
    "INSERT INTO t VALUES ( 1 , NULL,'x'),(2,NULL,TRUE) WHERE a IS NULL AND b = false" =>
      "INSERT INTO t VALUES (?) WHERE a IS NULL AND b = ?",
    ("SELECT $$secret$$".encode("UTF-16LE").b + "\0\xD8".b).force_encoding("UTF-16LE") => " ...",
    %(SELECT "a""'b", 'c\\\\', d) => %(SELECT "a""'b", ?, d),
    "SELECT 'a\\', 'secret'" => "SELECT ? ...", "SELECT a /* b /* c */ secret */" => "SELECT a ...",
    "a = 'O'Brien' AND b = 'secret'" => "a = ? ...", "a = 'dogs' secret' AND b = ' secret'" => "a = ? ...",
    "SELECT 'secret" => "SELECT ? ...", "SELECT $a$ secret" => "SELECT ? ...", "" => ""
  }.freeze
  # Each is a literal or a comment in every dialect that the flag stands for.
  HIDDEN = {
    standard: ["'%s'", "'a''%s'", "E'\\'%s'", "'%s\\'", "'%s\\\\'", "$$%s$$", "$x$'%s$$ $x$", "/* '%s */",
               "/* /* */ %s */", "-- '%s\n", %('"%s'), "'-- %s'", "'/* %s'"],
    mysql: ["'%s'", %("%s"), %("\\"%s"), %("'%s"), "'\\'%s'", "# '%s\n", "-- %s\n", "/* \"%s */", "$$%s$$"],
    sqlite: ["'%s'", %(= "%s"), %(x LIKE "%s"), %(x IN ("a", "%s")), "[it's] '%s'", "array['%s']",
             %(x BETWEEN 1 AND "%s"), "--%s\n", "/* '%s */"]
  }.freeze

  def shape(sql, dialect = :standard) = VMScope.const_get(:SQL).shape(sql, dialect)

  def test_shapes
    assert_equal(SHAPES, SHAPES.to_h { |sql, _| [sql, shape(sql)] })
    assert_equal "SELECT `a` FROM t WHERE b = ? AND c--?",
                 shape(%(SELECT `a` FROM t WHERE b = "x" AND c--1 # y), :mysql)
    assert_equal %(SELECT "a" FROM [t] WHERE "b" = "t"."c" AND d = ? AND e IN (?)),
                 shape(%(SELECT "a" FROM [t] WHERE "b" = "t"."c" AND d = "x" AND e IN (?1, ?2)), :sqlite)
  end

  def test_a_long_list_is_one_value_and_a_long_statement_is_cut
    assert_equal "x IN (?) AND y", shape("x IN (#{[*1..200_000].join(", ")}) AND y")
    assert_match(/\ASELECT (column, ){6}\w* \.\.\. FROM t WHERE a = \?\z/,
                 shape("SELECT #{"column, " * 200} (SELECT 1 FROM u) FROM t WHERE a = 1"))

    shapes = %w[b c].map { shape("SELECT * FROM t WHERE #{"a = 1 AND " * 200} #{_1}") }
    assert_equal [2, [494]], [shapes.uniq.size, shapes.map(&:size).uniq]
    assert_operator shape("column, " * 100_000).size, :<, 500
  end

  def test_no_literal_or_comment_is_left
    random = Random.new(1)
    20_000.times do
      dialect = HIDDEN.keys.sample(random:)
      pieces = HIDDEN[dialect].map { format(_1, "secret") } + ["12345", "a", "`b'`", "=", ",", "(", ")", "$1"]
      sql = Array.new(random.rand(1..8)) { pieces.sample(random:) }.join(" ")
      refute_match(/secret|2345/, shape(sql, dialect), sql)
    end
  end
end
