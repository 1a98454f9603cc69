# frozen_string_literal: true

require "zlib"

module VMScope
  class Dump
    # The outside of a dump: a header, then sections of bytes under one checksum.
    module Container
      MAGIC = "\x89VMSCOPE".b.freeze
      VERSION = 1
      HEADER_SIZE = 24
      MAX_SIZE = 2 << 30
      SECTIONS = %i[process command ruby string_sizes strings threads frames spans
                    deltas heads values long_deltas long_details].freeze

      class << self
        # Returns the sections by name.
        def read(path)
          File.open(path, "rb") do |file|
            checksum, size = check_header(file.read(HEADER_SIZE) || "")
            body = read_body(file, size)
            raise Error, "corrupt dump: the checksum does not match" unless Zlib.crc32(body) == checksum

            split(body)
          end
        end

        def integers(bytes, template) = _ = bytes.unpack(template)

        def text(bytes) = String.new(bytes, encoding: Encoding::UTF_8).scrub.freeze

        private

        def check_header(header)
          raise Error, "the file is empty" if header.empty?
          raise Error, "not a vmscope dump" unless MAGIC.start_with?(header[0, 8].to_s)
          raise Error, "truncated dump: it ends inside the header" if header.bytesize < HEADER_SIZE

          version, checksum, size = integers(header, "x8L<L<Q<")
          if version > VERSION
            raise Error, "the dump has format version #{version}, and needs a newer vmscope: this one reads #{VERSION}"
          end
          raise Error, "corrupt dump: there is no format version #{version}" if version < VERSION
          raise Error, "the dump claims #{size} bytes, over the limit of 2 GiB" if size > MAX_SIZE

          [checksum, size]
        end

        # In pieces, so that a false size in the header reserves no memory.
        def read_body(file, size)
          body = "".b
          piece = "".b
          body << piece while body.bytesize < size && file.read([size - body.bytesize, 1 << 20].min, piece)
          if body.bytesize < size
            raise Error, "truncated dump: it has #{HEADER_SIZE + body.bytesize} of #{HEADER_SIZE + size} bytes"
          end
          raise Error, "corrupt dump: there are bytes after its end" unless file.eof?

          body
        end

        def split(body)
          offset = 0
          sections = SECTIONS.to_h do |name|
            size = integers(body.byteslice(offset, 4).to_s, "L<").first
            raise Error, "corrupt dump: the #{name} section is cut off" if !size || offset + 4 + size > body.bytesize

            offset += 4 + size
            [name, body.byteslice(offset - size, size).to_s]
          end
          raise Error, "corrupt dump: there are bytes after the last section" if offset < body.bytesize

          sections
        end
      end
    end
  end
end
