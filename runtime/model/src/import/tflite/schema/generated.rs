// @generated from `tflite.fbs` by planus. Do not edit: run `board-tests/scripts/tflite_schema/make_accessors.py`.
// SHA-256 of `tflite.fbs`: c8244b89cdb444e5c9e32e9f8bc22e28133d5009d23242d2f0174bb48ca3b78a

const _: () = ::planus::check_version_compatibility("planus-1.3.0");

#[derive(Copy, Clone)]
pub struct ModelRef<'a>(#[allow(dead_code)] ::planus::table_reader::Table<'a>);

impl<'a> ModelRef<'a> {
    #[inline]
    pub fn version(&self) -> ::planus::Result<u32> {
        ::core::result::Result::Ok(self.0.access(0, "Model", "version")?.unwrap_or(0))
    }
    #[inline]
    pub fn operator_codes(
        &self,
    ) -> ::planus::Result<::core::option::Option<::planus::Vector<'a, ::planus::Result<self::OperatorCodeRef<'a>>>>>
    {
        self.0.access(1, "Model", "operator_codes")
    }
    #[inline]
    pub fn subgraphs(
        &self,
    ) -> ::planus::Result<::core::option::Option<::planus::Vector<'a, ::planus::Result<self::SubGraphRef<'a>>>>> {
        self.0.access(2, "Model", "subgraphs")
    }
    #[inline]
    pub fn buffers(
        &self,
    ) -> ::planus::Result<::core::option::Option<::planus::Vector<'a, ::planus::Result<self::BufferRef<'a>>>>> {
        self.0.access(4, "Model", "buffers")
    }
    #[inline]
    pub fn signature_defs(
        &self,
    ) -> ::planus::Result<::core::option::Option<::planus::Vector<'a, ::planus::Result<self::SignatureDefRef<'a>>>>>
    {
        self.0.access(7, "Model", "signature_defs")
    }
}

impl<'a> ::planus::TableRead<'a> for ModelRef<'a> {
    #[inline]
    fn from_buffer(
        buffer: ::planus::SliceWithStartOffset<'a>,
        offset: usize,
    ) -> ::core::result::Result<Self, ::planus::errors::ErrorKind> {
        ::core::result::Result::Ok(Self(::planus::table_reader::Table::from_buffer(buffer, offset)?))
    }
}

impl<'a> ::planus::ReadAsRoot<'a> for ModelRef<'a> {
    fn read_as_root(slice: &'a [u8]) -> ::planus::Result<Self> {
        ::planus::TableRead::from_buffer(::planus::SliceWithStartOffset { buffer: slice, offset_from_start: 0 }, 0)
            .map_err(|error_kind| error_kind.with_error_location("[ModelRef]", "read_as_root", 0))
    }
}

#[derive(Copy, Clone)]
pub struct SignatureDefRef<'a>(#[allow(dead_code)] ::planus::table_reader::Table<'a>);

impl<'a> SignatureDefRef<'a> {
    #[inline]
    pub fn inputs(
        &self,
    ) -> ::planus::Result<::core::option::Option<::planus::Vector<'a, ::planus::Result<self::TensorMapRef<'a>>>>> {
        self.0.access(0, "SignatureDef", "inputs")
    }
    #[inline]
    pub fn outputs(
        &self,
    ) -> ::planus::Result<::core::option::Option<::planus::Vector<'a, ::planus::Result<self::TensorMapRef<'a>>>>> {
        self.0.access(1, "SignatureDef", "outputs")
    }
    #[inline]
    pub fn signature_key(&self) -> ::planus::Result<::core::option::Option<&'a [u8]>> {
        self.0.access(2, "SignatureDef", "signature_key")
    }
    #[inline]
    pub fn subgraph_index(&self) -> ::planus::Result<u32> {
        ::core::result::Result::Ok(self.0.access(4, "SignatureDef", "subgraph_index")?.unwrap_or(0))
    }
}

impl<'a> ::planus::TableRead<'a> for SignatureDefRef<'a> {
    #[inline]
    fn from_buffer(
        buffer: ::planus::SliceWithStartOffset<'a>,
        offset: usize,
    ) -> ::core::result::Result<Self, ::planus::errors::ErrorKind> {
        ::core::result::Result::Ok(Self(::planus::table_reader::Table::from_buffer(buffer, offset)?))
    }
}

impl<'a> ::planus::VectorReadInner<'a> for SignatureDefRef<'a> {
    type Error = ::planus::Error;
    const STRIDE: usize = 4;

    unsafe fn from_buffer(buffer: ::planus::SliceWithStartOffset<'a>, offset: usize) -> ::planus::Result<Self> {
        ::planus::TableRead::from_buffer(buffer, offset)
            .map_err(|error_kind| error_kind.with_error_location("[SignatureDefRef]", "get", buffer.offset_from_start))
    }
}

#[derive(Copy, Clone)]
pub struct TensorMapRef<'a>(#[allow(dead_code)] ::planus::table_reader::Table<'a>);

impl<'a> TensorMapRef<'a> {
    #[inline]
    pub fn name(&self) -> ::planus::Result<::core::option::Option<&'a [u8]>> {
        self.0.access(0, "TensorMap", "name")
    }
    #[inline]
    pub fn tensor_index(&self) -> ::planus::Result<u32> {
        ::core::result::Result::Ok(self.0.access(1, "TensorMap", "tensor_index")?.unwrap_or(0))
    }
}

impl<'a> ::planus::TableRead<'a> for TensorMapRef<'a> {
    #[inline]
    fn from_buffer(
        buffer: ::planus::SliceWithStartOffset<'a>,
        offset: usize,
    ) -> ::core::result::Result<Self, ::planus::errors::ErrorKind> {
        ::core::result::Result::Ok(Self(::planus::table_reader::Table::from_buffer(buffer, offset)?))
    }
}

impl<'a> ::planus::VectorReadInner<'a> for TensorMapRef<'a> {
    type Error = ::planus::Error;
    const STRIDE: usize = 4;

    unsafe fn from_buffer(buffer: ::planus::SliceWithStartOffset<'a>, offset: usize) -> ::planus::Result<Self> {
        ::planus::TableRead::from_buffer(buffer, offset)
            .map_err(|error_kind| error_kind.with_error_location("[TensorMapRef]", "get", buffer.offset_from_start))
    }
}

#[derive(Copy, Clone)]
pub struct OperatorCodeRef<'a>(#[allow(dead_code)] ::planus::table_reader::Table<'a>);

impl<'a> OperatorCodeRef<'a> {
    #[inline]
    pub fn deprecated_builtin_code(&self) -> ::planus::Result<i8> {
        ::core::result::Result::Ok(self.0.access(0, "OperatorCode", "deprecated_builtin_code")?.unwrap_or(0))
    }
    #[inline]
    pub fn custom_code(&self) -> ::planus::Result<::core::option::Option<&'a [u8]>> {
        self.0.access(1, "OperatorCode", "custom_code")
    }
    #[inline]
    pub fn builtin_code(&self) -> ::planus::Result<i32> {
        ::core::result::Result::Ok(self.0.access(3, "OperatorCode", "builtin_code")?.unwrap_or(0))
    }
}

impl<'a> ::planus::TableRead<'a> for OperatorCodeRef<'a> {
    #[inline]
    fn from_buffer(
        buffer: ::planus::SliceWithStartOffset<'a>,
        offset: usize,
    ) -> ::core::result::Result<Self, ::planus::errors::ErrorKind> {
        ::core::result::Result::Ok(Self(::planus::table_reader::Table::from_buffer(buffer, offset)?))
    }
}

impl<'a> ::planus::VectorReadInner<'a> for OperatorCodeRef<'a> {
    type Error = ::planus::Error;
    const STRIDE: usize = 4;

    unsafe fn from_buffer(buffer: ::planus::SliceWithStartOffset<'a>, offset: usize) -> ::planus::Result<Self> {
        ::planus::TableRead::from_buffer(buffer, offset)
            .map_err(|error_kind| error_kind.with_error_location("[OperatorCodeRef]", "get", buffer.offset_from_start))
    }
}

#[derive(Copy, Clone)]
pub struct BufferRef<'a>(#[allow(dead_code)] ::planus::table_reader::Table<'a>);

impl<'a> BufferRef<'a> {
    #[inline]
    pub fn data(&self) -> ::planus::Result<::core::option::Option<&'a [u8]>> {
        self.0.access(0, "Buffer", "data")
    }
    #[inline]
    pub fn offset(&self) -> ::planus::Result<u64> {
        ::core::result::Result::Ok(self.0.access(1, "Buffer", "offset")?.unwrap_or(0))
    }
    #[inline]
    pub fn size(&self) -> ::planus::Result<u64> {
        ::core::result::Result::Ok(self.0.access(2, "Buffer", "size")?.unwrap_or(0))
    }
}

impl<'a> ::planus::TableRead<'a> for BufferRef<'a> {
    #[inline]
    fn from_buffer(
        buffer: ::planus::SliceWithStartOffset<'a>,
        offset: usize,
    ) -> ::core::result::Result<Self, ::planus::errors::ErrorKind> {
        ::core::result::Result::Ok(Self(::planus::table_reader::Table::from_buffer(buffer, offset)?))
    }
}

impl<'a> ::planus::VectorReadInner<'a> for BufferRef<'a> {
    type Error = ::planus::Error;
    const STRIDE: usize = 4;

    unsafe fn from_buffer(buffer: ::planus::SliceWithStartOffset<'a>, offset: usize) -> ::planus::Result<Self> {
        ::planus::TableRead::from_buffer(buffer, offset)
            .map_err(|error_kind| error_kind.with_error_location("[BufferRef]", "get", buffer.offset_from_start))
    }
}

#[derive(Copy, Clone)]
pub struct SubGraphRef<'a>(#[allow(dead_code)] ::planus::table_reader::Table<'a>);

impl<'a> SubGraphRef<'a> {
    #[inline]
    pub fn tensors(
        &self,
    ) -> ::planus::Result<::core::option::Option<::planus::Vector<'a, ::planus::Result<self::TensorRef<'a>>>>> {
        self.0.access(0, "SubGraph", "tensors")
    }
    #[inline]
    pub fn inputs(&self) -> ::planus::Result<::core::option::Option<::planus::Vector<'a, i32>>> {
        self.0.access(1, "SubGraph", "inputs")
    }
    #[inline]
    pub fn outputs(&self) -> ::planus::Result<::core::option::Option<::planus::Vector<'a, i32>>> {
        self.0.access(2, "SubGraph", "outputs")
    }
    #[inline]
    pub fn operators(
        &self,
    ) -> ::planus::Result<::core::option::Option<::planus::Vector<'a, ::planus::Result<self::OperatorRef<'a>>>>> {
        self.0.access(3, "SubGraph", "operators")
    }
}

impl<'a> ::planus::TableRead<'a> for SubGraphRef<'a> {
    #[inline]
    fn from_buffer(
        buffer: ::planus::SliceWithStartOffset<'a>,
        offset: usize,
    ) -> ::core::result::Result<Self, ::planus::errors::ErrorKind> {
        ::core::result::Result::Ok(Self(::planus::table_reader::Table::from_buffer(buffer, offset)?))
    }
}

impl<'a> ::planus::VectorReadInner<'a> for SubGraphRef<'a> {
    type Error = ::planus::Error;
    const STRIDE: usize = 4;

    unsafe fn from_buffer(buffer: ::planus::SliceWithStartOffset<'a>, offset: usize) -> ::planus::Result<Self> {
        ::planus::TableRead::from_buffer(buffer, offset)
            .map_err(|error_kind| error_kind.with_error_location("[SubGraphRef]", "get", buffer.offset_from_start))
    }
}

#[derive(Copy, Clone, PartialEq, Eq)]
#[repr(i8)]
pub enum TensorType {
    Float32 = 0,
    Float16 = 1,
    Int32 = 2,
    Uint8 = 3,
    Int64 = 4,
    Bool = 6,
    Int16 = 7,
    Int8 = 9,
    Uint64 = 12,
    Resource = 13,
    Uint32 = 15,
    Uint16 = 16,
    Int4 = 17,
}

impl ::core::convert::TryFrom<i8> for TensorType {
    type Error = ::planus::errors::UnknownEnumTagKind;
    #[inline]
    fn try_from(value: i8) -> ::core::result::Result<Self, ::planus::errors::UnknownEnumTagKind> {
        #[allow(clippy::match_single_binding)]
        match value {
            0 => ::core::result::Result::Ok(TensorType::Float32),
            1 => ::core::result::Result::Ok(TensorType::Float16),
            2 => ::core::result::Result::Ok(TensorType::Int32),
            3 => ::core::result::Result::Ok(TensorType::Uint8),
            4 => ::core::result::Result::Ok(TensorType::Int64),
            6 => ::core::result::Result::Ok(TensorType::Bool),
            7 => ::core::result::Result::Ok(TensorType::Int16),
            9 => ::core::result::Result::Ok(TensorType::Int8),
            12 => ::core::result::Result::Ok(TensorType::Uint64),
            13 => ::core::result::Result::Ok(TensorType::Resource),
            15 => ::core::result::Result::Ok(TensorType::Uint32),
            16 => ::core::result::Result::Ok(TensorType::Uint16),
            17 => ::core::result::Result::Ok(TensorType::Int4),

            _ => ::core::result::Result::Err(::planus::errors::UnknownEnumTagKind { tag: value as i128 }),
        }
    }
}

impl<'buf> ::planus::TableRead<'buf> for TensorType {
    #[inline]
    fn from_buffer(
        buffer: ::planus::SliceWithStartOffset<'buf>,
        offset: usize,
    ) -> ::core::result::Result<Self, ::planus::errors::ErrorKind> {
        let n: i8 = ::planus::TableRead::from_buffer(buffer, offset)?;
        ::core::result::Result::Ok(::core::convert::TryInto::try_into(n)?)
    }
}

#[derive(Copy, Clone)]
pub struct TensorRef<'a>(#[allow(dead_code)] ::planus::table_reader::Table<'a>);

impl<'a> TensorRef<'a> {
    #[inline]
    pub fn shape(&self) -> ::planus::Result<::core::option::Option<::planus::Vector<'a, i32>>> {
        self.0.access(0, "Tensor", "shape")
    }
    #[inline]
    pub fn type_(&self) -> ::planus::Result<i8> {
        ::core::result::Result::Ok(self.0.access(1, "Tensor", "type_")?.unwrap_or(0))
    }
    #[inline]
    pub fn buffer(&self) -> ::planus::Result<u32> {
        ::core::result::Result::Ok(self.0.access(2, "Tensor", "buffer")?.unwrap_or(0))
    }
    #[inline]
    pub fn name(&self) -> ::planus::Result<::core::option::Option<&'a [u8]>> {
        self.0.access(3, "Tensor", "name")
    }
    #[inline]
    pub fn quantization(&self) -> ::planus::Result<::core::option::Option<self::QuantizationParametersRef<'a>>> {
        self.0.access(4, "Tensor", "quantization")
    }
    #[inline]
    pub fn is_variable(&self) -> ::planus::Result<bool> {
        ::core::result::Result::Ok(self.0.access(5, "Tensor", "is_variable")?.unwrap_or(false))
    }
    #[inline]
    pub fn sparsity(&self) -> ::planus::Result<::core::option::Option<self::SparsityParametersRef<'a>>> {
        self.0.access(6, "Tensor", "sparsity")
    }
    #[inline]
    pub fn shape_signature(&self) -> ::planus::Result<::core::option::Option<::planus::Vector<'a, i32>>> {
        self.0.access(7, "Tensor", "shape_signature")
    }
    #[inline]
    pub fn external_buffer(&self) -> ::planus::Result<u32> {
        ::core::result::Result::Ok(self.0.access(10, "Tensor", "external_buffer")?.unwrap_or(0))
    }
}

impl<'a> ::planus::TableRead<'a> for TensorRef<'a> {
    #[inline]
    fn from_buffer(
        buffer: ::planus::SliceWithStartOffset<'a>,
        offset: usize,
    ) -> ::core::result::Result<Self, ::planus::errors::ErrorKind> {
        ::core::result::Result::Ok(Self(::planus::table_reader::Table::from_buffer(buffer, offset)?))
    }
}

impl<'a> ::planus::VectorReadInner<'a> for TensorRef<'a> {
    type Error = ::planus::Error;
    const STRIDE: usize = 4;

    unsafe fn from_buffer(buffer: ::planus::SliceWithStartOffset<'a>, offset: usize) -> ::planus::Result<Self> {
        ::planus::TableRead::from_buffer(buffer, offset)
            .map_err(|error_kind| error_kind.with_error_location("[TensorRef]", "get", buffer.offset_from_start))
    }
}

#[derive(Copy, Clone)]
pub struct BlockwiseQuantizationRef<'a>(#[allow(dead_code)] ::planus::table_reader::Table<'a>);

impl<'a> BlockwiseQuantizationRef<'a> {
    #[inline]
    pub fn scales(&self) -> ::planus::Result<i32> {
        ::core::result::Result::Ok(self.0.access(0, "BlockwiseQuantization", "scales")?.unwrap_or(0))
    }
    #[inline]
    pub fn zero_points(&self) -> ::planus::Result<i32> {
        ::core::result::Result::Ok(self.0.access(1, "BlockwiseQuantization", "zero_points")?.unwrap_or(0))
    }
    #[inline]
    pub fn block_size(&self) -> ::planus::Result<i32> {
        ::core::result::Result::Ok(self.0.access(2, "BlockwiseQuantization", "block_size")?.unwrap_or(0))
    }
}

impl<'a> ::planus::TableRead<'a> for BlockwiseQuantizationRef<'a> {
    #[inline]
    fn from_buffer(
        buffer: ::planus::SliceWithStartOffset<'a>,
        offset: usize,
    ) -> ::core::result::Result<Self, ::planus::errors::ErrorKind> {
        ::core::result::Result::Ok(Self(::planus::table_reader::Table::from_buffer(buffer, offset)?))
    }
}

#[derive(Copy, Clone)]
pub struct QuantizationParametersRef<'a>(#[allow(dead_code)] ::planus::table_reader::Table<'a>);

impl<'a> QuantizationParametersRef<'a> {
    #[inline]
    pub fn scale(&self) -> ::planus::Result<::core::option::Option<::planus::Vector<'a, f32>>> {
        self.0.access(2, "QuantizationParameters", "scale")
    }
    #[inline]
    pub fn zero_point(&self) -> ::planus::Result<::core::option::Option<::planus::Vector<'a, i64>>> {
        self.0.access(3, "QuantizationParameters", "zero_point")
    }
    #[inline]
    pub fn details_type(&self) -> ::planus::Result<u8> {
        ::core::result::Result::Ok(self.0.access(4, "QuantizationParameters", "details_type")?.unwrap_or(0))
    }
    #[inline]
    pub fn details(&self) -> ::planus::Result<::core::option::Option<self::BlockwiseQuantizationRef<'a>>> {
        self.0.access(5, "QuantizationParameters", "details")
    }
    #[inline]
    pub fn quantized_dimension(&self) -> ::planus::Result<i32> {
        ::core::result::Result::Ok(self.0.access(6, "QuantizationParameters", "quantized_dimension")?.unwrap_or(0))
    }
}

impl<'a> ::planus::TableRead<'a> for QuantizationParametersRef<'a> {
    #[inline]
    fn from_buffer(
        buffer: ::planus::SliceWithStartOffset<'a>,
        offset: usize,
    ) -> ::core::result::Result<Self, ::planus::errors::ErrorKind> {
        ::core::result::Result::Ok(Self(::planus::table_reader::Table::from_buffer(buffer, offset)?))
    }
}

#[derive(Copy, Clone)]
pub struct SparsityParametersRef<'a>(#[allow(dead_code)] ::planus::table_reader::Table<'a>);

impl<'a> SparsityParametersRef<'a> {
    #[inline]
    pub fn traversal_order(&self) -> ::planus::Result<::core::option::Option<::planus::Vector<'a, i32>>> {
        self.0.access(0, "SparsityParameters", "traversal_order")
    }
    #[inline]
    pub fn block_map(&self) -> ::planus::Result<::core::option::Option<::planus::Vector<'a, i32>>> {
        self.0.access(1, "SparsityParameters", "block_map")
    }
    #[inline]
    pub fn dim_metadata(
        &self,
    ) -> ::planus::Result<::core::option::Option<::planus::Vector<'a, ::planus::Result<self::DimensionMetadataRef<'a>>>>>
    {
        self.0.access(2, "SparsityParameters", "dim_metadata")
    }
}

impl<'a> ::planus::TableRead<'a> for SparsityParametersRef<'a> {
    #[inline]
    fn from_buffer(
        buffer: ::planus::SliceWithStartOffset<'a>,
        offset: usize,
    ) -> ::core::result::Result<Self, ::planus::errors::ErrorKind> {
        ::core::result::Result::Ok(Self(::planus::table_reader::Table::from_buffer(buffer, offset)?))
    }
}

#[derive(Copy, Clone, PartialEq, Eq)]
#[repr(i8)]
pub enum DimensionType {
    Dense = 0,
    SparseCsr = 1,
}

impl ::core::convert::TryFrom<i8> for DimensionType {
    type Error = ::planus::errors::UnknownEnumTagKind;
    #[inline]
    fn try_from(value: i8) -> ::core::result::Result<Self, ::planus::errors::UnknownEnumTagKind> {
        #[allow(clippy::match_single_binding)]
        match value {
            0 => ::core::result::Result::Ok(DimensionType::Dense),
            1 => ::core::result::Result::Ok(DimensionType::SparseCsr),

            _ => ::core::result::Result::Err(::planus::errors::UnknownEnumTagKind { tag: value as i128 }),
        }
    }
}

impl<'buf> ::planus::TableRead<'buf> for DimensionType {
    #[inline]
    fn from_buffer(
        buffer: ::planus::SliceWithStartOffset<'buf>,
        offset: usize,
    ) -> ::core::result::Result<Self, ::planus::errors::ErrorKind> {
        let n: i8 = ::planus::TableRead::from_buffer(buffer, offset)?;
        ::core::result::Result::Ok(::core::convert::TryInto::try_into(n)?)
    }
}

#[derive(Copy, Clone)]
pub struct DimensionMetadataRef<'a>(#[allow(dead_code)] ::planus::table_reader::Table<'a>);

impl<'a> DimensionMetadataRef<'a> {
    #[inline]
    pub fn format(&self) -> ::planus::Result<self::DimensionType> {
        ::core::result::Result::Ok(
            self.0.access(0, "DimensionMetadata", "format")?.unwrap_or(self::DimensionType::Dense),
        )
    }
    #[inline]
    pub fn dense_size(&self) -> ::planus::Result<i32> {
        ::core::result::Result::Ok(self.0.access(1, "DimensionMetadata", "dense_size")?.unwrap_or(0))
    }
    #[inline]
    pub fn array_segments(&self) -> ::planus::Result<::core::option::Option<self::SparseIndexVectorRef<'a>>> {
        self.0.access_union(2, "DimensionMetadata", "array_segments")
    }
    #[inline]
    pub fn array_indices(&self) -> ::planus::Result<::core::option::Option<self::SparseIndexVectorRef<'a>>> {
        self.0.access_union(4, "DimensionMetadata", "array_indices")
    }
}

impl<'a> ::planus::TableRead<'a> for DimensionMetadataRef<'a> {
    #[inline]
    fn from_buffer(
        buffer: ::planus::SliceWithStartOffset<'a>,
        offset: usize,
    ) -> ::core::result::Result<Self, ::planus::errors::ErrorKind> {
        ::core::result::Result::Ok(Self(::planus::table_reader::Table::from_buffer(buffer, offset)?))
    }
}

impl<'a> ::planus::VectorReadInner<'a> for DimensionMetadataRef<'a> {
    type Error = ::planus::Error;
    const STRIDE: usize = 4;

    unsafe fn from_buffer(buffer: ::planus::SliceWithStartOffset<'a>, offset: usize) -> ::planus::Result<Self> {
        ::planus::TableRead::from_buffer(buffer, offset).map_err(|error_kind| {
            error_kind.with_error_location("[DimensionMetadataRef]", "get", buffer.offset_from_start)
        })
    }
}

#[derive(Copy, Clone)]
pub enum SparseIndexVectorRef<'a> {
    Int32Vector(self::Int32VectorRef<'a>),
    Uint16Vector(self::Uint16VectorRef<'a>),
    Uint8Vector(self::Uint8VectorRef<'a>),
}

impl<'a> ::planus::TableReadUnion<'a> for SparseIndexVectorRef<'a> {
    fn from_buffer(
        buffer: ::planus::SliceWithStartOffset<'a>,
        tag: u8,
        field_offset: usize,
    ) -> ::core::result::Result<Self, ::planus::errors::ErrorKind> {
        match tag {
            1 => ::core::result::Result::Ok(Self::Int32Vector(::planus::TableRead::from_buffer(buffer, field_offset)?)),
            2 => {
                ::core::result::Result::Ok(Self::Uint16Vector(::planus::TableRead::from_buffer(buffer, field_offset)?))
            }
            3 => ::core::result::Result::Ok(Self::Uint8Vector(::planus::TableRead::from_buffer(buffer, field_offset)?)),
            _ => ::core::result::Result::Err(::planus::errors::ErrorKind::UnknownUnionTag { tag }),
        }
    }
}

#[derive(Copy, Clone)]
pub struct Int32VectorRef<'a>(#[allow(dead_code)] ::planus::table_reader::Table<'a>);

impl<'a> Int32VectorRef<'a> {
    #[inline]
    pub fn values(&self) -> ::planus::Result<::core::option::Option<::planus::Vector<'a, i32>>> {
        self.0.access(0, "Int32Vector", "values")
    }
}

impl<'a> ::planus::TableRead<'a> for Int32VectorRef<'a> {
    #[inline]
    fn from_buffer(
        buffer: ::planus::SliceWithStartOffset<'a>,
        offset: usize,
    ) -> ::core::result::Result<Self, ::planus::errors::ErrorKind> {
        ::core::result::Result::Ok(Self(::planus::table_reader::Table::from_buffer(buffer, offset)?))
    }
}

#[derive(Copy, Clone)]
pub struct Uint16VectorRef<'a>(#[allow(dead_code)] ::planus::table_reader::Table<'a>);

impl<'a> Uint16VectorRef<'a> {
    #[inline]
    pub fn values(&self) -> ::planus::Result<::core::option::Option<::planus::Vector<'a, u16>>> {
        self.0.access(0, "Uint16Vector", "values")
    }
}

impl<'a> ::planus::TableRead<'a> for Uint16VectorRef<'a> {
    #[inline]
    fn from_buffer(
        buffer: ::planus::SliceWithStartOffset<'a>,
        offset: usize,
    ) -> ::core::result::Result<Self, ::planus::errors::ErrorKind> {
        ::core::result::Result::Ok(Self(::planus::table_reader::Table::from_buffer(buffer, offset)?))
    }
}

#[derive(Copy, Clone)]
pub struct Uint8VectorRef<'a>(#[allow(dead_code)] ::planus::table_reader::Table<'a>);

impl<'a> Uint8VectorRef<'a> {
    #[inline]
    pub fn values(&self) -> ::planus::Result<::core::option::Option<&'a [u8]>> {
        self.0.access(0, "Uint8Vector", "values")
    }
}

impl<'a> ::planus::TableRead<'a> for Uint8VectorRef<'a> {
    #[inline]
    fn from_buffer(
        buffer: ::planus::SliceWithStartOffset<'a>,
        offset: usize,
    ) -> ::core::result::Result<Self, ::planus::errors::ErrorKind> {
        ::core::result::Result::Ok(Self(::planus::table_reader::Table::from_buffer(buffer, offset)?))
    }
}

#[derive(Copy, Clone)]
pub struct OperatorRef<'a>(#[allow(dead_code)] ::planus::table_reader::Table<'a>);

impl<'a> OperatorRef<'a> {
    #[inline]
    pub fn opcode_index(&self) -> ::planus::Result<u32> {
        ::core::result::Result::Ok(self.0.access(0, "Operator", "opcode_index")?.unwrap_or(0))
    }
    #[inline]
    pub fn inputs(&self) -> ::planus::Result<::core::option::Option<::planus::Vector<'a, i32>>> {
        self.0.access(1, "Operator", "inputs")
    }
    #[inline]
    pub fn outputs(&self) -> ::planus::Result<::core::option::Option<::planus::Vector<'a, i32>>> {
        self.0.access(2, "Operator", "outputs")
    }
    #[inline]
    pub fn builtin_options(&self) -> ::planus::Result<::core::option::Option<self::BuiltinOptionsRef<'a>>> {
        self.0.access_union(3, "Operator", "builtin_options")
    }
    #[inline]
    pub fn custom_options(&self) -> ::planus::Result<::core::option::Option<&'a [u8]>> {
        self.0.access(5, "Operator", "custom_options")
    }
    #[inline]
    pub fn intermediates(&self) -> ::planus::Result<::core::option::Option<::planus::Vector<'a, i32>>> {
        self.0.access(8, "Operator", "intermediates")
    }
    #[inline]
    pub fn large_custom_options_offset(&self) -> ::planus::Result<u64> {
        ::core::result::Result::Ok(self.0.access(9, "Operator", "large_custom_options_offset")?.unwrap_or(0))
    }
    #[inline]
    pub fn large_custom_options_size(&self) -> ::planus::Result<u64> {
        ::core::result::Result::Ok(self.0.access(10, "Operator", "large_custom_options_size")?.unwrap_or(0))
    }
}

impl<'a> ::planus::TableRead<'a> for OperatorRef<'a> {
    #[inline]
    fn from_buffer(
        buffer: ::planus::SliceWithStartOffset<'a>,
        offset: usize,
    ) -> ::core::result::Result<Self, ::planus::errors::ErrorKind> {
        ::core::result::Result::Ok(Self(::planus::table_reader::Table::from_buffer(buffer, offset)?))
    }
}

impl<'a> ::planus::VectorReadInner<'a> for OperatorRef<'a> {
    type Error = ::planus::Error;
    const STRIDE: usize = 4;

    unsafe fn from_buffer(buffer: ::planus::SliceWithStartOffset<'a>, offset: usize) -> ::planus::Result<Self> {
        ::planus::TableRead::from_buffer(buffer, offset)
            .map_err(|error_kind| error_kind.with_error_location("[OperatorRef]", "get", buffer.offset_from_start))
    }
}

#[derive(Copy, Clone)]
pub struct UnreadRef<'a>(#[allow(dead_code)] ::planus::table_reader::Table<'a>);

impl<'a> UnreadRef<'a> {}

impl<'a> ::planus::TableRead<'a> for UnreadRef<'a> {
    #[inline]
    fn from_buffer(
        buffer: ::planus::SliceWithStartOffset<'a>,
        offset: usize,
    ) -> ::core::result::Result<Self, ::planus::errors::ErrorKind> {
        ::core::result::Result::Ok(Self(::planus::table_reader::Table::from_buffer(buffer, offset)?))
    }
}

#[derive(Copy, Clone)]
pub enum BuiltinOptionsRef<'a> {
    Conv2DOptions(self::Conv2DOptionsRef<'a>),
    DepthwiseConv2DOptions(self::DepthwiseConv2DOptionsRef<'a>),
    ConcatEmbeddingsOptions(self::UnreadRef<'a>),
    LshProjectionOptions(self::UnreadRef<'a>),
    Pool2DOptions(self::Pool2DOptionsRef<'a>),
    SvdfOptions(self::SvdfOptionsRef<'a>),
    RnnOptions(self::RnnOptionsRef<'a>),
    FullyConnectedOptions(self::FullyConnectedOptionsRef<'a>),
    SoftmaxOptions(self::SoftmaxOptionsRef<'a>),
    ConcatenationOptions(self::ConcatenationOptionsRef<'a>),
    AddOptions(self::AddOptionsRef<'a>),
    L2NormOptions(self::L2NormOptionsRef<'a>),
    LocalResponseNormalizationOptions(self::LocalResponseNormalizationOptionsRef<'a>),
    LstmOptions(self::LstmOptionsRef<'a>),
    ResizeBilinearOptions(self::ResizeBilinearOptionsRef<'a>),
    CallOptions(self::UnreadRef<'a>),
    ReshapeOptions(self::ReshapeOptionsRef<'a>),
    SkipGramOptions(self::UnreadRef<'a>),
    SpaceToDepthOptions(self::SpaceToDepthOptionsRef<'a>),
    EmbeddingLookupSparseOptions(self::UnreadRef<'a>),
    MulOptions(self::MulOptionsRef<'a>),
    PadOptions(self::UnreadRef<'a>),
    GatherOptions(self::GatherOptionsRef<'a>),
    BatchToSpaceNdOptions(self::UnreadRef<'a>),
    SpaceToBatchNdOptions(self::UnreadRef<'a>),
    TransposeOptions(self::UnreadRef<'a>),
    ReducerOptions(self::ReducerOptionsRef<'a>),
    SubOptions(self::SubOptionsRef<'a>),
    DivOptions(self::DivOptionsRef<'a>),
    SqueezeOptions(self::SqueezeOptionsRef<'a>),
    SequenceRnnOptions(self::SequenceRnnOptionsRef<'a>),
    StridedSliceOptions(self::StridedSliceOptionsRef<'a>),
    ExpOptions(self::UnreadRef<'a>),
    TopKv2Options(self::UnreadRef<'a>),
    SplitOptions(self::UnreadRef<'a>),
    LogSoftmaxOptions(self::UnreadRef<'a>),
    CastOptions(self::UnreadRef<'a>),
    DequantizeOptions(self::UnreadRef<'a>),
    MaximumMinimumOptions(self::UnreadRef<'a>),
    ArgMaxOptions(self::UnreadRef<'a>),
    LessOptions(self::UnreadRef<'a>),
    NegOptions(self::UnreadRef<'a>),
    PadV2Options(self::UnreadRef<'a>),
    GreaterOptions(self::UnreadRef<'a>),
    GreaterEqualOptions(self::UnreadRef<'a>),
    LessEqualOptions(self::UnreadRef<'a>),
    SelectOptions(self::UnreadRef<'a>),
    SliceOptions(self::UnreadRef<'a>),
    TransposeConvOptions(self::TransposeConvOptionsRef<'a>),
    SparseToDenseOptions(self::UnreadRef<'a>),
    TileOptions(self::UnreadRef<'a>),
    ExpandDimsOptions(self::UnreadRef<'a>),
    EqualOptions(self::UnreadRef<'a>),
    NotEqualOptions(self::UnreadRef<'a>),
    ShapeOptions(self::UnreadRef<'a>),
    PowOptions(self::UnreadRef<'a>),
    ArgMinOptions(self::UnreadRef<'a>),
    FakeQuantOptions(self::UnreadRef<'a>),
    PackOptions(self::PackOptionsRef<'a>),
    LogicalOrOptions(self::UnreadRef<'a>),
    OneHotOptions(self::OneHotOptionsRef<'a>),
    LogicalAndOptions(self::UnreadRef<'a>),
    LogicalNotOptions(self::UnreadRef<'a>),
    UnpackOptions(self::UnpackOptionsRef<'a>),
    FloorDivOptions(self::UnreadRef<'a>),
    SquareOptions(self::UnreadRef<'a>),
    ZerosLikeOptions(self::UnreadRef<'a>),
    FillOptions(self::UnreadRef<'a>),
    BidirectionalSequenceLstmOptions(self::BidirectionalSequenceLstmOptionsRef<'a>),
    BidirectionalSequenceRnnOptions(self::BidirectionalSequenceRnnOptionsRef<'a>),
    UnidirectionalSequenceLstmOptions(self::UnidirectionalSequenceLstmOptionsRef<'a>),
    FloorModOptions(self::UnreadRef<'a>),
    RangeOptions(self::UnreadRef<'a>),
    ResizeNearestNeighborOptions(self::ResizeNearestNeighborOptionsRef<'a>),
    LeakyReluOptions(self::LeakyReluOptionsRef<'a>),
    SquaredDifferenceOptions(self::UnreadRef<'a>),
    MirrorPadOptions(self::MirrorPadOptionsRef<'a>),
    AbsOptions(self::UnreadRef<'a>),
    SplitVOptions(self::UnreadRef<'a>),
    UniqueOptions(self::UnreadRef<'a>),
    ReverseV2Options(self::UnreadRef<'a>),
    AddNOptions(self::UnreadRef<'a>),
    GatherNdOptions(self::UnreadRef<'a>),
    CosOptions(self::UnreadRef<'a>),
    WhereOptions(self::UnreadRef<'a>),
    RankOptions(self::UnreadRef<'a>),
    ReverseSequenceOptions(self::ReverseSequenceOptionsRef<'a>),
    MatrixDiagOptions(self::UnreadRef<'a>),
    QuantizeOptions(self::UnreadRef<'a>),
    MatrixSetDiagOptions(self::UnreadRef<'a>),
    HardSwishOptions(self::UnreadRef<'a>),
    IfOptions(self::IfOptionsRef<'a>),
    WhileOptions(self::WhileOptionsRef<'a>),
    DepthToSpaceOptions(self::DepthToSpaceOptionsRef<'a>),
    NonMaxSuppressionV4Options(self::UnreadRef<'a>),
    NonMaxSuppressionV5Options(self::UnreadRef<'a>),
    ScatterNdOptions(self::UnreadRef<'a>),
    SelectV2Options(self::UnreadRef<'a>),
    DensifyOptions(self::UnreadRef<'a>),
    SegmentSumOptions(self::UnreadRef<'a>),
    BatchMatMulOptions(self::BatchMatMulOptionsRef<'a>),
    CumsumOptions(self::CumsumOptionsRef<'a>),
    CallOnceOptions(self::CallOnceOptionsRef<'a>),
    BroadcastToOptions(self::UnreadRef<'a>),
    Rfft2dOptions(self::UnreadRef<'a>),
    Conv3DOptions(self::Conv3DOptionsRef<'a>),
    HashtableOptions(self::UnreadRef<'a>),
    HashtableFindOptions(self::UnreadRef<'a>),
    HashtableImportOptions(self::UnreadRef<'a>),
    HashtableSizeOptions(self::UnreadRef<'a>),
    VarHandleOptions(self::VarHandleOptionsRef<'a>),
    ReadVariableOptions(self::UnreadRef<'a>),
    AssignVariableOptions(self::UnreadRef<'a>),
    RandomOptions(self::UnreadRef<'a>),
    BucketizeOptions(self::UnreadRef<'a>),
    GeluOptions(self::GeluOptionsRef<'a>),
}

impl<'a> ::planus::TableReadUnion<'a> for BuiltinOptionsRef<'a> {
    fn from_buffer(
        buffer: ::planus::SliceWithStartOffset<'a>,
        tag: u8,
        field_offset: usize,
    ) -> ::core::result::Result<Self, ::planus::errors::ErrorKind> {
        match tag {
            1 => {
                ::core::result::Result::Ok(Self::Conv2DOptions(::planus::TableRead::from_buffer(buffer, field_offset)?))
            }
            2 => ::core::result::Result::Ok(Self::DepthwiseConv2DOptions(::planus::TableRead::from_buffer(
                buffer,
                field_offset,
            )?)),
            3 => ::core::result::Result::Ok(Self::ConcatEmbeddingsOptions(::planus::TableRead::from_buffer(
                buffer,
                field_offset,
            )?)),
            4 => ::core::result::Result::Ok(Self::LshProjectionOptions(::planus::TableRead::from_buffer(
                buffer,
                field_offset,
            )?)),
            5 => {
                ::core::result::Result::Ok(Self::Pool2DOptions(::planus::TableRead::from_buffer(buffer, field_offset)?))
            }
            6 => ::core::result::Result::Ok(Self::SvdfOptions(::planus::TableRead::from_buffer(buffer, field_offset)?)),
            7 => ::core::result::Result::Ok(Self::RnnOptions(::planus::TableRead::from_buffer(buffer, field_offset)?)),
            8 => ::core::result::Result::Ok(Self::FullyConnectedOptions(::planus::TableRead::from_buffer(
                buffer,
                field_offset,
            )?)),
            9 => ::core::result::Result::Ok(Self::SoftmaxOptions(::planus::TableRead::from_buffer(
                buffer,
                field_offset,
            )?)),
            10 => ::core::result::Result::Ok(Self::ConcatenationOptions(::planus::TableRead::from_buffer(
                buffer,
                field_offset,
            )?)),
            11 => ::core::result::Result::Ok(Self::AddOptions(::planus::TableRead::from_buffer(buffer, field_offset)?)),
            12 => {
                ::core::result::Result::Ok(Self::L2NormOptions(::planus::TableRead::from_buffer(buffer, field_offset)?))
            }
            13 => ::core::result::Result::Ok(Self::LocalResponseNormalizationOptions(
                ::planus::TableRead::from_buffer(buffer, field_offset)?,
            )),
            14 => {
                ::core::result::Result::Ok(Self::LstmOptions(::planus::TableRead::from_buffer(buffer, field_offset)?))
            }
            15 => ::core::result::Result::Ok(Self::ResizeBilinearOptions(::planus::TableRead::from_buffer(
                buffer,
                field_offset,
            )?)),
            16 => {
                ::core::result::Result::Ok(Self::CallOptions(::planus::TableRead::from_buffer(buffer, field_offset)?))
            }
            17 => ::core::result::Result::Ok(Self::ReshapeOptions(::planus::TableRead::from_buffer(
                buffer,
                field_offset,
            )?)),
            18 => ::core::result::Result::Ok(Self::SkipGramOptions(::planus::TableRead::from_buffer(
                buffer,
                field_offset,
            )?)),
            19 => ::core::result::Result::Ok(Self::SpaceToDepthOptions(::planus::TableRead::from_buffer(
                buffer,
                field_offset,
            )?)),
            20 => ::core::result::Result::Ok(Self::EmbeddingLookupSparseOptions(::planus::TableRead::from_buffer(
                buffer,
                field_offset,
            )?)),
            21 => ::core::result::Result::Ok(Self::MulOptions(::planus::TableRead::from_buffer(buffer, field_offset)?)),
            22 => ::core::result::Result::Ok(Self::PadOptions(::planus::TableRead::from_buffer(buffer, field_offset)?)),
            23 => {
                ::core::result::Result::Ok(Self::GatherOptions(::planus::TableRead::from_buffer(buffer, field_offset)?))
            }
            24 => ::core::result::Result::Ok(Self::BatchToSpaceNdOptions(::planus::TableRead::from_buffer(
                buffer,
                field_offset,
            )?)),
            25 => ::core::result::Result::Ok(Self::SpaceToBatchNdOptions(::planus::TableRead::from_buffer(
                buffer,
                field_offset,
            )?)),
            26 => ::core::result::Result::Ok(Self::TransposeOptions(::planus::TableRead::from_buffer(
                buffer,
                field_offset,
            )?)),
            27 => ::core::result::Result::Ok(Self::ReducerOptions(::planus::TableRead::from_buffer(
                buffer,
                field_offset,
            )?)),
            28 => ::core::result::Result::Ok(Self::SubOptions(::planus::TableRead::from_buffer(buffer, field_offset)?)),
            29 => ::core::result::Result::Ok(Self::DivOptions(::planus::TableRead::from_buffer(buffer, field_offset)?)),
            30 => ::core::result::Result::Ok(Self::SqueezeOptions(::planus::TableRead::from_buffer(
                buffer,
                field_offset,
            )?)),
            31 => ::core::result::Result::Ok(Self::SequenceRnnOptions(::planus::TableRead::from_buffer(
                buffer,
                field_offset,
            )?)),
            32 => ::core::result::Result::Ok(Self::StridedSliceOptions(::planus::TableRead::from_buffer(
                buffer,
                field_offset,
            )?)),
            33 => ::core::result::Result::Ok(Self::ExpOptions(::planus::TableRead::from_buffer(buffer, field_offset)?)),
            34 => {
                ::core::result::Result::Ok(Self::TopKv2Options(::planus::TableRead::from_buffer(buffer, field_offset)?))
            }
            35 => {
                ::core::result::Result::Ok(Self::SplitOptions(::planus::TableRead::from_buffer(buffer, field_offset)?))
            }
            36 => ::core::result::Result::Ok(Self::LogSoftmaxOptions(::planus::TableRead::from_buffer(
                buffer,
                field_offset,
            )?)),
            37 => {
                ::core::result::Result::Ok(Self::CastOptions(::planus::TableRead::from_buffer(buffer, field_offset)?))
            }
            38 => ::core::result::Result::Ok(Self::DequantizeOptions(::planus::TableRead::from_buffer(
                buffer,
                field_offset,
            )?)),
            39 => ::core::result::Result::Ok(Self::MaximumMinimumOptions(::planus::TableRead::from_buffer(
                buffer,
                field_offset,
            )?)),
            40 => {
                ::core::result::Result::Ok(Self::ArgMaxOptions(::planus::TableRead::from_buffer(buffer, field_offset)?))
            }
            41 => {
                ::core::result::Result::Ok(Self::LessOptions(::planus::TableRead::from_buffer(buffer, field_offset)?))
            }
            42 => ::core::result::Result::Ok(Self::NegOptions(::planus::TableRead::from_buffer(buffer, field_offset)?)),
            43 => {
                ::core::result::Result::Ok(Self::PadV2Options(::planus::TableRead::from_buffer(buffer, field_offset)?))
            }
            44 => ::core::result::Result::Ok(Self::GreaterOptions(::planus::TableRead::from_buffer(
                buffer,
                field_offset,
            )?)),
            45 => ::core::result::Result::Ok(Self::GreaterEqualOptions(::planus::TableRead::from_buffer(
                buffer,
                field_offset,
            )?)),
            46 => ::core::result::Result::Ok(Self::LessEqualOptions(::planus::TableRead::from_buffer(
                buffer,
                field_offset,
            )?)),
            47 => {
                ::core::result::Result::Ok(Self::SelectOptions(::planus::TableRead::from_buffer(buffer, field_offset)?))
            }
            48 => {
                ::core::result::Result::Ok(Self::SliceOptions(::planus::TableRead::from_buffer(buffer, field_offset)?))
            }
            49 => ::core::result::Result::Ok(Self::TransposeConvOptions(::planus::TableRead::from_buffer(
                buffer,
                field_offset,
            )?)),
            50 => ::core::result::Result::Ok(Self::SparseToDenseOptions(::planus::TableRead::from_buffer(
                buffer,
                field_offset,
            )?)),
            51 => {
                ::core::result::Result::Ok(Self::TileOptions(::planus::TableRead::from_buffer(buffer, field_offset)?))
            }
            52 => ::core::result::Result::Ok(Self::ExpandDimsOptions(::planus::TableRead::from_buffer(
                buffer,
                field_offset,
            )?)),
            53 => {
                ::core::result::Result::Ok(Self::EqualOptions(::planus::TableRead::from_buffer(buffer, field_offset)?))
            }
            54 => ::core::result::Result::Ok(Self::NotEqualOptions(::planus::TableRead::from_buffer(
                buffer,
                field_offset,
            )?)),
            55 => {
                ::core::result::Result::Ok(Self::ShapeOptions(::planus::TableRead::from_buffer(buffer, field_offset)?))
            }
            56 => ::core::result::Result::Ok(Self::PowOptions(::planus::TableRead::from_buffer(buffer, field_offset)?)),
            57 => {
                ::core::result::Result::Ok(Self::ArgMinOptions(::planus::TableRead::from_buffer(buffer, field_offset)?))
            }
            58 => ::core::result::Result::Ok(Self::FakeQuantOptions(::planus::TableRead::from_buffer(
                buffer,
                field_offset,
            )?)),
            59 => {
                ::core::result::Result::Ok(Self::PackOptions(::planus::TableRead::from_buffer(buffer, field_offset)?))
            }
            60 => ::core::result::Result::Ok(Self::LogicalOrOptions(::planus::TableRead::from_buffer(
                buffer,
                field_offset,
            )?)),
            61 => {
                ::core::result::Result::Ok(Self::OneHotOptions(::planus::TableRead::from_buffer(buffer, field_offset)?))
            }
            62 => ::core::result::Result::Ok(Self::LogicalAndOptions(::planus::TableRead::from_buffer(
                buffer,
                field_offset,
            )?)),
            63 => ::core::result::Result::Ok(Self::LogicalNotOptions(::planus::TableRead::from_buffer(
                buffer,
                field_offset,
            )?)),
            64 => {
                ::core::result::Result::Ok(Self::UnpackOptions(::planus::TableRead::from_buffer(buffer, field_offset)?))
            }
            65 => ::core::result::Result::Ok(Self::FloorDivOptions(::planus::TableRead::from_buffer(
                buffer,
                field_offset,
            )?)),
            66 => {
                ::core::result::Result::Ok(Self::SquareOptions(::planus::TableRead::from_buffer(buffer, field_offset)?))
            }
            67 => ::core::result::Result::Ok(Self::ZerosLikeOptions(::planus::TableRead::from_buffer(
                buffer,
                field_offset,
            )?)),
            68 => {
                ::core::result::Result::Ok(Self::FillOptions(::planus::TableRead::from_buffer(buffer, field_offset)?))
            }
            69 => ::core::result::Result::Ok(Self::BidirectionalSequenceLstmOptions(::planus::TableRead::from_buffer(
                buffer,
                field_offset,
            )?)),
            70 => ::core::result::Result::Ok(Self::BidirectionalSequenceRnnOptions(::planus::TableRead::from_buffer(
                buffer,
                field_offset,
            )?)),
            71 => ::core::result::Result::Ok(Self::UnidirectionalSequenceLstmOptions(
                ::planus::TableRead::from_buffer(buffer, field_offset)?,
            )),
            72 => ::core::result::Result::Ok(Self::FloorModOptions(::planus::TableRead::from_buffer(
                buffer,
                field_offset,
            )?)),
            73 => {
                ::core::result::Result::Ok(Self::RangeOptions(::planus::TableRead::from_buffer(buffer, field_offset)?))
            }
            74 => ::core::result::Result::Ok(Self::ResizeNearestNeighborOptions(::planus::TableRead::from_buffer(
                buffer,
                field_offset,
            )?)),
            75 => ::core::result::Result::Ok(Self::LeakyReluOptions(::planus::TableRead::from_buffer(
                buffer,
                field_offset,
            )?)),
            76 => ::core::result::Result::Ok(Self::SquaredDifferenceOptions(::planus::TableRead::from_buffer(
                buffer,
                field_offset,
            )?)),
            77 => ::core::result::Result::Ok(Self::MirrorPadOptions(::planus::TableRead::from_buffer(
                buffer,
                field_offset,
            )?)),
            78 => ::core::result::Result::Ok(Self::AbsOptions(::planus::TableRead::from_buffer(buffer, field_offset)?)),
            79 => {
                ::core::result::Result::Ok(Self::SplitVOptions(::planus::TableRead::from_buffer(buffer, field_offset)?))
            }
            80 => {
                ::core::result::Result::Ok(Self::UniqueOptions(::planus::TableRead::from_buffer(buffer, field_offset)?))
            }
            81 => ::core::result::Result::Ok(Self::ReverseV2Options(::planus::TableRead::from_buffer(
                buffer,
                field_offset,
            )?)),
            82 => {
                ::core::result::Result::Ok(Self::AddNOptions(::planus::TableRead::from_buffer(buffer, field_offset)?))
            }
            83 => ::core::result::Result::Ok(Self::GatherNdOptions(::planus::TableRead::from_buffer(
                buffer,
                field_offset,
            )?)),
            84 => ::core::result::Result::Ok(Self::CosOptions(::planus::TableRead::from_buffer(buffer, field_offset)?)),
            85 => {
                ::core::result::Result::Ok(Self::WhereOptions(::planus::TableRead::from_buffer(buffer, field_offset)?))
            }
            86 => {
                ::core::result::Result::Ok(Self::RankOptions(::planus::TableRead::from_buffer(buffer, field_offset)?))
            }
            87 => ::core::result::Result::Ok(Self::ReverseSequenceOptions(::planus::TableRead::from_buffer(
                buffer,
                field_offset,
            )?)),
            88 => ::core::result::Result::Ok(Self::MatrixDiagOptions(::planus::TableRead::from_buffer(
                buffer,
                field_offset,
            )?)),
            89 => ::core::result::Result::Ok(Self::QuantizeOptions(::planus::TableRead::from_buffer(
                buffer,
                field_offset,
            )?)),
            90 => ::core::result::Result::Ok(Self::MatrixSetDiagOptions(::planus::TableRead::from_buffer(
                buffer,
                field_offset,
            )?)),
            91 => ::core::result::Result::Ok(Self::HardSwishOptions(::planus::TableRead::from_buffer(
                buffer,
                field_offset,
            )?)),
            92 => ::core::result::Result::Ok(Self::IfOptions(::planus::TableRead::from_buffer(buffer, field_offset)?)),
            93 => {
                ::core::result::Result::Ok(Self::WhileOptions(::planus::TableRead::from_buffer(buffer, field_offset)?))
            }
            94 => ::core::result::Result::Ok(Self::DepthToSpaceOptions(::planus::TableRead::from_buffer(
                buffer,
                field_offset,
            )?)),
            95 => ::core::result::Result::Ok(Self::NonMaxSuppressionV4Options(::planus::TableRead::from_buffer(
                buffer,
                field_offset,
            )?)),
            96 => ::core::result::Result::Ok(Self::NonMaxSuppressionV5Options(::planus::TableRead::from_buffer(
                buffer,
                field_offset,
            )?)),
            97 => ::core::result::Result::Ok(Self::ScatterNdOptions(::planus::TableRead::from_buffer(
                buffer,
                field_offset,
            )?)),
            98 => ::core::result::Result::Ok(Self::SelectV2Options(::planus::TableRead::from_buffer(
                buffer,
                field_offset,
            )?)),
            99 => ::core::result::Result::Ok(Self::DensifyOptions(::planus::TableRead::from_buffer(
                buffer,
                field_offset,
            )?)),
            100 => ::core::result::Result::Ok(Self::SegmentSumOptions(::planus::TableRead::from_buffer(
                buffer,
                field_offset,
            )?)),
            101 => ::core::result::Result::Ok(Self::BatchMatMulOptions(::planus::TableRead::from_buffer(
                buffer,
                field_offset,
            )?)),
            102 => {
                ::core::result::Result::Ok(Self::CumsumOptions(::planus::TableRead::from_buffer(buffer, field_offset)?))
            }
            103 => ::core::result::Result::Ok(Self::CallOnceOptions(::planus::TableRead::from_buffer(
                buffer,
                field_offset,
            )?)),
            104 => ::core::result::Result::Ok(Self::BroadcastToOptions(::planus::TableRead::from_buffer(
                buffer,
                field_offset,
            )?)),
            105 => {
                ::core::result::Result::Ok(Self::Rfft2dOptions(::planus::TableRead::from_buffer(buffer, field_offset)?))
            }
            106 => {
                ::core::result::Result::Ok(Self::Conv3DOptions(::planus::TableRead::from_buffer(buffer, field_offset)?))
            }
            107 => ::core::result::Result::Ok(Self::HashtableOptions(::planus::TableRead::from_buffer(
                buffer,
                field_offset,
            )?)),
            108 => ::core::result::Result::Ok(Self::HashtableFindOptions(::planus::TableRead::from_buffer(
                buffer,
                field_offset,
            )?)),
            109 => ::core::result::Result::Ok(Self::HashtableImportOptions(::planus::TableRead::from_buffer(
                buffer,
                field_offset,
            )?)),
            110 => ::core::result::Result::Ok(Self::HashtableSizeOptions(::planus::TableRead::from_buffer(
                buffer,
                field_offset,
            )?)),
            111 => ::core::result::Result::Ok(Self::VarHandleOptions(::planus::TableRead::from_buffer(
                buffer,
                field_offset,
            )?)),
            112 => ::core::result::Result::Ok(Self::ReadVariableOptions(::planus::TableRead::from_buffer(
                buffer,
                field_offset,
            )?)),
            113 => ::core::result::Result::Ok(Self::AssignVariableOptions(::planus::TableRead::from_buffer(
                buffer,
                field_offset,
            )?)),
            114 => {
                ::core::result::Result::Ok(Self::RandomOptions(::planus::TableRead::from_buffer(buffer, field_offset)?))
            }
            115 => ::core::result::Result::Ok(Self::BucketizeOptions(::planus::TableRead::from_buffer(
                buffer,
                field_offset,
            )?)),
            116 => {
                ::core::result::Result::Ok(Self::GeluOptions(::planus::TableRead::from_buffer(buffer, field_offset)?))
            }
            _ => ::core::result::Result::Err(::planus::errors::ErrorKind::UnknownUnionTag { tag }),
        }
    }
}

#[derive(Copy, Clone, PartialEq, Eq)]
#[repr(i8)]
pub enum Padding {
    Same = 0,
    Valid = 1,
}

impl ::core::convert::TryFrom<i8> for Padding {
    type Error = ::planus::errors::UnknownEnumTagKind;
    #[inline]
    fn try_from(value: i8) -> ::core::result::Result<Self, ::planus::errors::UnknownEnumTagKind> {
        #[allow(clippy::match_single_binding)]
        match value {
            0 => ::core::result::Result::Ok(Padding::Same),
            1 => ::core::result::Result::Ok(Padding::Valid),

            _ => ::core::result::Result::Err(::planus::errors::UnknownEnumTagKind { tag: value as i128 }),
        }
    }
}

impl<'buf> ::planus::TableRead<'buf> for Padding {
    #[inline]
    fn from_buffer(
        buffer: ::planus::SliceWithStartOffset<'buf>,
        offset: usize,
    ) -> ::core::result::Result<Self, ::planus::errors::ErrorKind> {
        let n: i8 = ::planus::TableRead::from_buffer(buffer, offset)?;
        ::core::result::Result::Ok(::core::convert::TryInto::try_into(n)?)
    }
}

#[derive(Copy, Clone, PartialEq, Eq)]
#[repr(i8)]
pub enum ActivationFunctionType {
    None = 0,
    Relu = 1,
    ReluN1To1 = 2,
    Relu6 = 3,
    Tanh = 4,
}

impl ::core::convert::TryFrom<i8> for ActivationFunctionType {
    type Error = ::planus::errors::UnknownEnumTagKind;
    #[inline]
    fn try_from(value: i8) -> ::core::result::Result<Self, ::planus::errors::UnknownEnumTagKind> {
        #[allow(clippy::match_single_binding)]
        match value {
            0 => ::core::result::Result::Ok(ActivationFunctionType::None),
            1 => ::core::result::Result::Ok(ActivationFunctionType::Relu),
            2 => ::core::result::Result::Ok(ActivationFunctionType::ReluN1To1),
            3 => ::core::result::Result::Ok(ActivationFunctionType::Relu6),
            4 => ::core::result::Result::Ok(ActivationFunctionType::Tanh),

            _ => ::core::result::Result::Err(::planus::errors::UnknownEnumTagKind { tag: value as i128 }),
        }
    }
}

impl<'buf> ::planus::TableRead<'buf> for ActivationFunctionType {
    #[inline]
    fn from_buffer(
        buffer: ::planus::SliceWithStartOffset<'buf>,
        offset: usize,
    ) -> ::core::result::Result<Self, ::planus::errors::ErrorKind> {
        let n: i8 = ::planus::TableRead::from_buffer(buffer, offset)?;
        ::core::result::Result::Ok(::core::convert::TryInto::try_into(n)?)
    }
}

#[derive(Copy, Clone, PartialEq, Eq)]
#[repr(i8)]
pub enum FullyConnectedOptionsWeightsFormat {
    Default = 0,
    Shuffled4x16Int8 = 1,
}

impl ::core::convert::TryFrom<i8> for FullyConnectedOptionsWeightsFormat {
    type Error = ::planus::errors::UnknownEnumTagKind;
    #[inline]
    fn try_from(value: i8) -> ::core::result::Result<Self, ::planus::errors::UnknownEnumTagKind> {
        #[allow(clippy::match_single_binding)]
        match value {
            0 => ::core::result::Result::Ok(FullyConnectedOptionsWeightsFormat::Default),
            1 => ::core::result::Result::Ok(FullyConnectedOptionsWeightsFormat::Shuffled4x16Int8),

            _ => ::core::result::Result::Err(::planus::errors::UnknownEnumTagKind { tag: value as i128 }),
        }
    }
}

impl<'buf> ::planus::TableRead<'buf> for FullyConnectedOptionsWeightsFormat {
    #[inline]
    fn from_buffer(
        buffer: ::planus::SliceWithStartOffset<'buf>,
        offset: usize,
    ) -> ::core::result::Result<Self, ::planus::errors::ErrorKind> {
        let n: i8 = ::planus::TableRead::from_buffer(buffer, offset)?;
        ::core::result::Result::Ok(::core::convert::TryInto::try_into(n)?)
    }
}

#[derive(Copy, Clone, PartialEq, Eq)]
#[repr(i8)]
pub enum LstmKernelType {
    Full = 0,
    Basic = 1,
}

impl ::core::convert::TryFrom<i8> for LstmKernelType {
    type Error = ::planus::errors::UnknownEnumTagKind;
    #[inline]
    fn try_from(value: i8) -> ::core::result::Result<Self, ::planus::errors::UnknownEnumTagKind> {
        #[allow(clippy::match_single_binding)]
        match value {
            0 => ::core::result::Result::Ok(LstmKernelType::Full),
            1 => ::core::result::Result::Ok(LstmKernelType::Basic),

            _ => ::core::result::Result::Err(::planus::errors::UnknownEnumTagKind { tag: value as i128 }),
        }
    }
}

impl<'buf> ::planus::TableRead<'buf> for LstmKernelType {
    #[inline]
    fn from_buffer(
        buffer: ::planus::SliceWithStartOffset<'buf>,
        offset: usize,
    ) -> ::core::result::Result<Self, ::planus::errors::ErrorKind> {
        let n: i8 = ::planus::TableRead::from_buffer(buffer, offset)?;
        ::core::result::Result::Ok(::core::convert::TryInto::try_into(n)?)
    }
}

#[derive(Copy, Clone, PartialEq, Eq)]
#[repr(i8)]
pub enum MirrorPadMode {
    Reflect = 0,
    Symmetric = 1,
}

impl ::core::convert::TryFrom<i8> for MirrorPadMode {
    type Error = ::planus::errors::UnknownEnumTagKind;
    #[inline]
    fn try_from(value: i8) -> ::core::result::Result<Self, ::planus::errors::UnknownEnumTagKind> {
        #[allow(clippy::match_single_binding)]
        match value {
            0 => ::core::result::Result::Ok(MirrorPadMode::Reflect),
            1 => ::core::result::Result::Ok(MirrorPadMode::Symmetric),

            _ => ::core::result::Result::Err(::planus::errors::UnknownEnumTagKind { tag: value as i128 }),
        }
    }
}

impl<'buf> ::planus::TableRead<'buf> for MirrorPadMode {
    #[inline]
    fn from_buffer(
        buffer: ::planus::SliceWithStartOffset<'buf>,
        offset: usize,
    ) -> ::core::result::Result<Self, ::planus::errors::ErrorKind> {
        let n: i8 = ::planus::TableRead::from_buffer(buffer, offset)?;
        ::core::result::Result::Ok(::core::convert::TryInto::try_into(n)?)
    }
}

#[derive(Copy, Clone)]
pub struct AddOptionsRef<'a>(#[allow(dead_code)] ::planus::table_reader::Table<'a>);

impl<'a> AddOptionsRef<'a> {
    #[inline]
    pub fn fused_activation_function(&self) -> ::planus::Result<self::ActivationFunctionType> {
        ::core::result::Result::Ok(
            self.0.access(0, "AddOptions", "fused_activation_function")?.unwrap_or(self::ActivationFunctionType::None),
        )
    }
    #[inline]
    pub fn pot_scale_int16(&self) -> ::planus::Result<bool> {
        ::core::result::Result::Ok(self.0.access(1, "AddOptions", "pot_scale_int16")?.unwrap_or(true))
    }
}

impl<'a> ::planus::TableRead<'a> for AddOptionsRef<'a> {
    #[inline]
    fn from_buffer(
        buffer: ::planus::SliceWithStartOffset<'a>,
        offset: usize,
    ) -> ::core::result::Result<Self, ::planus::errors::ErrorKind> {
        ::core::result::Result::Ok(Self(::planus::table_reader::Table::from_buffer(buffer, offset)?))
    }
}

impl<'a> ::planus::ReadAsRoot<'a> for AddOptionsRef<'a> {
    fn read_as_root(slice: &'a [u8]) -> ::planus::Result<Self> {
        ::planus::TableRead::from_buffer(::planus::SliceWithStartOffset { buffer: slice, offset_from_start: 0 }, 0)
            .map_err(|error_kind| error_kind.with_error_location("[AddOptionsRef]", "read_as_root", 0))
    }
}

#[derive(Copy, Clone)]
pub struct BatchMatMulOptionsRef<'a>(#[allow(dead_code)] ::planus::table_reader::Table<'a>);

impl<'a> BatchMatMulOptionsRef<'a> {
    #[inline]
    pub fn adj_x(&self) -> ::planus::Result<bool> {
        ::core::result::Result::Ok(self.0.access(0, "BatchMatMulOptions", "adj_x")?.unwrap_or(false))
    }
    #[inline]
    pub fn adj_y(&self) -> ::planus::Result<bool> {
        ::core::result::Result::Ok(self.0.access(1, "BatchMatMulOptions", "adj_y")?.unwrap_or(false))
    }
}

impl<'a> ::planus::TableRead<'a> for BatchMatMulOptionsRef<'a> {
    #[inline]
    fn from_buffer(
        buffer: ::planus::SliceWithStartOffset<'a>,
        offset: usize,
    ) -> ::core::result::Result<Self, ::planus::errors::ErrorKind> {
        ::core::result::Result::Ok(Self(::planus::table_reader::Table::from_buffer(buffer, offset)?))
    }
}

impl<'a> ::planus::ReadAsRoot<'a> for BatchMatMulOptionsRef<'a> {
    fn read_as_root(slice: &'a [u8]) -> ::planus::Result<Self> {
        ::planus::TableRead::from_buffer(::planus::SliceWithStartOffset { buffer: slice, offset_from_start: 0 }, 0)
            .map_err(|error_kind| error_kind.with_error_location("[BatchMatMulOptionsRef]", "read_as_root", 0))
    }
}

#[derive(Copy, Clone)]
pub struct BidirectionalSequenceLstmOptionsRef<'a>(#[allow(dead_code)] ::planus::table_reader::Table<'a>);

impl<'a> BidirectionalSequenceLstmOptionsRef<'a> {
    #[inline]
    pub fn fused_activation_function(&self) -> ::planus::Result<self::ActivationFunctionType> {
        ::core::result::Result::Ok(
            self.0
                .access(0, "BidirectionalSequenceLstmOptions", "fused_activation_function")?
                .unwrap_or(self::ActivationFunctionType::None),
        )
    }
    #[inline]
    pub fn cell_clip(&self) -> ::planus::Result<f32> {
        ::core::result::Result::Ok(self.0.access(1, "BidirectionalSequenceLstmOptions", "cell_clip")?.unwrap_or(0.0))
    }
    #[inline]
    pub fn proj_clip(&self) -> ::planus::Result<f32> {
        ::core::result::Result::Ok(self.0.access(2, "BidirectionalSequenceLstmOptions", "proj_clip")?.unwrap_or(0.0))
    }
    #[inline]
    pub fn merge_outputs(&self) -> ::planus::Result<bool> {
        ::core::result::Result::Ok(
            self.0.access(3, "BidirectionalSequenceLstmOptions", "merge_outputs")?.unwrap_or(false),
        )
    }
    #[inline]
    pub fn time_major(&self) -> ::planus::Result<bool> {
        ::core::result::Result::Ok(self.0.access(4, "BidirectionalSequenceLstmOptions", "time_major")?.unwrap_or(true))
    }
}

impl<'a> ::planus::TableRead<'a> for BidirectionalSequenceLstmOptionsRef<'a> {
    #[inline]
    fn from_buffer(
        buffer: ::planus::SliceWithStartOffset<'a>,
        offset: usize,
    ) -> ::core::result::Result<Self, ::planus::errors::ErrorKind> {
        ::core::result::Result::Ok(Self(::planus::table_reader::Table::from_buffer(buffer, offset)?))
    }
}

impl<'a> ::planus::ReadAsRoot<'a> for BidirectionalSequenceLstmOptionsRef<'a> {
    fn read_as_root(slice: &'a [u8]) -> ::planus::Result<Self> {
        ::planus::TableRead::from_buffer(::planus::SliceWithStartOffset { buffer: slice, offset_from_start: 0 }, 0)
            .map_err(|error_kind| {
                error_kind.with_error_location("[BidirectionalSequenceLstmOptionsRef]", "read_as_root", 0)
            })
    }
}

#[derive(Copy, Clone)]
pub struct BidirectionalSequenceRnnOptionsRef<'a>(#[allow(dead_code)] ::planus::table_reader::Table<'a>);

impl<'a> BidirectionalSequenceRnnOptionsRef<'a> {
    #[inline]
    pub fn time_major(&self) -> ::planus::Result<bool> {
        ::core::result::Result::Ok(self.0.access(0, "BidirectionalSequenceRnnOptions", "time_major")?.unwrap_or(false))
    }
    #[inline]
    pub fn fused_activation_function(&self) -> ::planus::Result<self::ActivationFunctionType> {
        ::core::result::Result::Ok(
            self.0
                .access(1, "BidirectionalSequenceRnnOptions", "fused_activation_function")?
                .unwrap_or(self::ActivationFunctionType::None),
        )
    }
    #[inline]
    pub fn merge_outputs(&self) -> ::planus::Result<bool> {
        ::core::result::Result::Ok(
            self.0.access(2, "BidirectionalSequenceRnnOptions", "merge_outputs")?.unwrap_or(false),
        )
    }
}

impl<'a> ::planus::TableRead<'a> for BidirectionalSequenceRnnOptionsRef<'a> {
    #[inline]
    fn from_buffer(
        buffer: ::planus::SliceWithStartOffset<'a>,
        offset: usize,
    ) -> ::core::result::Result<Self, ::planus::errors::ErrorKind> {
        ::core::result::Result::Ok(Self(::planus::table_reader::Table::from_buffer(buffer, offset)?))
    }
}

impl<'a> ::planus::ReadAsRoot<'a> for BidirectionalSequenceRnnOptionsRef<'a> {
    fn read_as_root(slice: &'a [u8]) -> ::planus::Result<Self> {
        ::planus::TableRead::from_buffer(::planus::SliceWithStartOffset { buffer: slice, offset_from_start: 0 }, 0)
            .map_err(|error_kind| {
                error_kind.with_error_location("[BidirectionalSequenceRnnOptionsRef]", "read_as_root", 0)
            })
    }
}

#[derive(Copy, Clone)]
pub struct ConcatenationOptionsRef<'a>(#[allow(dead_code)] ::planus::table_reader::Table<'a>);

impl<'a> ConcatenationOptionsRef<'a> {
    #[inline]
    pub fn axis(&self) -> ::planus::Result<i32> {
        ::core::result::Result::Ok(self.0.access(0, "ConcatenationOptions", "axis")?.unwrap_or(0))
    }
    #[inline]
    pub fn fused_activation_function(&self) -> ::planus::Result<self::ActivationFunctionType> {
        ::core::result::Result::Ok(
            self.0
                .access(1, "ConcatenationOptions", "fused_activation_function")?
                .unwrap_or(self::ActivationFunctionType::None),
        )
    }
}

impl<'a> ::planus::TableRead<'a> for ConcatenationOptionsRef<'a> {
    #[inline]
    fn from_buffer(
        buffer: ::planus::SliceWithStartOffset<'a>,
        offset: usize,
    ) -> ::core::result::Result<Self, ::planus::errors::ErrorKind> {
        ::core::result::Result::Ok(Self(::planus::table_reader::Table::from_buffer(buffer, offset)?))
    }
}

impl<'a> ::planus::ReadAsRoot<'a> for ConcatenationOptionsRef<'a> {
    fn read_as_root(slice: &'a [u8]) -> ::planus::Result<Self> {
        ::planus::TableRead::from_buffer(::planus::SliceWithStartOffset { buffer: slice, offset_from_start: 0 }, 0)
            .map_err(|error_kind| error_kind.with_error_location("[ConcatenationOptionsRef]", "read_as_root", 0))
    }
}

#[derive(Copy, Clone)]
pub struct Conv2DOptionsRef<'a>(#[allow(dead_code)] ::planus::table_reader::Table<'a>);

impl<'a> Conv2DOptionsRef<'a> {
    #[inline]
    pub fn padding(&self) -> ::planus::Result<self::Padding> {
        ::core::result::Result::Ok(self.0.access(0, "Conv2DOptions", "padding")?.unwrap_or(self::Padding::Same))
    }
    #[inline]
    pub fn stride_w(&self) -> ::planus::Result<i32> {
        ::core::result::Result::Ok(self.0.access(1, "Conv2DOptions", "stride_w")?.unwrap_or(0))
    }
    #[inline]
    pub fn stride_h(&self) -> ::planus::Result<i32> {
        ::core::result::Result::Ok(self.0.access(2, "Conv2DOptions", "stride_h")?.unwrap_or(0))
    }
    #[inline]
    pub fn fused_activation_function(&self) -> ::planus::Result<self::ActivationFunctionType> {
        ::core::result::Result::Ok(
            self.0
                .access(3, "Conv2DOptions", "fused_activation_function")?
                .unwrap_or(self::ActivationFunctionType::None),
        )
    }
    #[inline]
    pub fn dilation_w_factor(&self) -> ::planus::Result<i32> {
        ::core::result::Result::Ok(self.0.access(4, "Conv2DOptions", "dilation_w_factor")?.unwrap_or(1))
    }
    #[inline]
    pub fn dilation_h_factor(&self) -> ::planus::Result<i32> {
        ::core::result::Result::Ok(self.0.access(5, "Conv2DOptions", "dilation_h_factor")?.unwrap_or(1))
    }
    #[inline]
    pub fn quantized_bias_type(&self) -> ::planus::Result<i8> {
        ::core::result::Result::Ok(self.0.access(6, "Conv2DOptions", "quantized_bias_type")?.unwrap_or(0))
    }
}

impl<'a> ::planus::TableRead<'a> for Conv2DOptionsRef<'a> {
    #[inline]
    fn from_buffer(
        buffer: ::planus::SliceWithStartOffset<'a>,
        offset: usize,
    ) -> ::core::result::Result<Self, ::planus::errors::ErrorKind> {
        ::core::result::Result::Ok(Self(::planus::table_reader::Table::from_buffer(buffer, offset)?))
    }
}

impl<'a> ::planus::ReadAsRoot<'a> for Conv2DOptionsRef<'a> {
    fn read_as_root(slice: &'a [u8]) -> ::planus::Result<Self> {
        ::planus::TableRead::from_buffer(::planus::SliceWithStartOffset { buffer: slice, offset_from_start: 0 }, 0)
            .map_err(|error_kind| error_kind.with_error_location("[Conv2DOptionsRef]", "read_as_root", 0))
    }
}

#[derive(Copy, Clone)]
pub struct Conv3DOptionsRef<'a>(#[allow(dead_code)] ::planus::table_reader::Table<'a>);

impl<'a> Conv3DOptionsRef<'a> {
    #[inline]
    pub fn padding(&self) -> ::planus::Result<self::Padding> {
        ::core::result::Result::Ok(self.0.access(0, "Conv3DOptions", "padding")?.unwrap_or(self::Padding::Same))
    }
    #[inline]
    pub fn stride_d(&self) -> ::planus::Result<i32> {
        ::core::result::Result::Ok(self.0.access(1, "Conv3DOptions", "stride_d")?.unwrap_or(0))
    }
    #[inline]
    pub fn stride_w(&self) -> ::planus::Result<i32> {
        ::core::result::Result::Ok(self.0.access(2, "Conv3DOptions", "stride_w")?.unwrap_or(0))
    }
    #[inline]
    pub fn stride_h(&self) -> ::planus::Result<i32> {
        ::core::result::Result::Ok(self.0.access(3, "Conv3DOptions", "stride_h")?.unwrap_or(0))
    }
    #[inline]
    pub fn fused_activation_function(&self) -> ::planus::Result<self::ActivationFunctionType> {
        ::core::result::Result::Ok(
            self.0
                .access(4, "Conv3DOptions", "fused_activation_function")?
                .unwrap_or(self::ActivationFunctionType::None),
        )
    }
    #[inline]
    pub fn dilation_d_factor(&self) -> ::planus::Result<i32> {
        ::core::result::Result::Ok(self.0.access(5, "Conv3DOptions", "dilation_d_factor")?.unwrap_or(1))
    }
    #[inline]
    pub fn dilation_w_factor(&self) -> ::planus::Result<i32> {
        ::core::result::Result::Ok(self.0.access(6, "Conv3DOptions", "dilation_w_factor")?.unwrap_or(1))
    }
    #[inline]
    pub fn dilation_h_factor(&self) -> ::planus::Result<i32> {
        ::core::result::Result::Ok(self.0.access(7, "Conv3DOptions", "dilation_h_factor")?.unwrap_or(1))
    }
}

impl<'a> ::planus::TableRead<'a> for Conv3DOptionsRef<'a> {
    #[inline]
    fn from_buffer(
        buffer: ::planus::SliceWithStartOffset<'a>,
        offset: usize,
    ) -> ::core::result::Result<Self, ::planus::errors::ErrorKind> {
        ::core::result::Result::Ok(Self(::planus::table_reader::Table::from_buffer(buffer, offset)?))
    }
}

impl<'a> ::planus::ReadAsRoot<'a> for Conv3DOptionsRef<'a> {
    fn read_as_root(slice: &'a [u8]) -> ::planus::Result<Self> {
        ::planus::TableRead::from_buffer(::planus::SliceWithStartOffset { buffer: slice, offset_from_start: 0 }, 0)
            .map_err(|error_kind| error_kind.with_error_location("[Conv3DOptionsRef]", "read_as_root", 0))
    }
}

#[derive(Copy, Clone)]
pub struct CumsumOptionsRef<'a>(#[allow(dead_code)] ::planus::table_reader::Table<'a>);

impl<'a> CumsumOptionsRef<'a> {
    #[inline]
    pub fn exclusive(&self) -> ::planus::Result<bool> {
        ::core::result::Result::Ok(self.0.access(0, "CumsumOptions", "exclusive")?.unwrap_or(false))
    }
    #[inline]
    pub fn reverse(&self) -> ::planus::Result<bool> {
        ::core::result::Result::Ok(self.0.access(1, "CumsumOptions", "reverse")?.unwrap_or(false))
    }
}

impl<'a> ::planus::TableRead<'a> for CumsumOptionsRef<'a> {
    #[inline]
    fn from_buffer(
        buffer: ::planus::SliceWithStartOffset<'a>,
        offset: usize,
    ) -> ::core::result::Result<Self, ::planus::errors::ErrorKind> {
        ::core::result::Result::Ok(Self(::planus::table_reader::Table::from_buffer(buffer, offset)?))
    }
}

impl<'a> ::planus::ReadAsRoot<'a> for CumsumOptionsRef<'a> {
    fn read_as_root(slice: &'a [u8]) -> ::planus::Result<Self> {
        ::planus::TableRead::from_buffer(::planus::SliceWithStartOffset { buffer: slice, offset_from_start: 0 }, 0)
            .map_err(|error_kind| error_kind.with_error_location("[CumsumOptionsRef]", "read_as_root", 0))
    }
}

#[derive(Copy, Clone)]
pub struct DepthToSpaceOptionsRef<'a>(#[allow(dead_code)] ::planus::table_reader::Table<'a>);

impl<'a> DepthToSpaceOptionsRef<'a> {
    #[inline]
    pub fn block_size(&self) -> ::planus::Result<i32> {
        ::core::result::Result::Ok(self.0.access(0, "DepthToSpaceOptions", "block_size")?.unwrap_or(0))
    }
}

impl<'a> ::planus::TableRead<'a> for DepthToSpaceOptionsRef<'a> {
    #[inline]
    fn from_buffer(
        buffer: ::planus::SliceWithStartOffset<'a>,
        offset: usize,
    ) -> ::core::result::Result<Self, ::planus::errors::ErrorKind> {
        ::core::result::Result::Ok(Self(::planus::table_reader::Table::from_buffer(buffer, offset)?))
    }
}

impl<'a> ::planus::ReadAsRoot<'a> for DepthToSpaceOptionsRef<'a> {
    fn read_as_root(slice: &'a [u8]) -> ::planus::Result<Self> {
        ::planus::TableRead::from_buffer(::planus::SliceWithStartOffset { buffer: slice, offset_from_start: 0 }, 0)
            .map_err(|error_kind| error_kind.with_error_location("[DepthToSpaceOptionsRef]", "read_as_root", 0))
    }
}

#[derive(Copy, Clone)]
pub struct DepthwiseConv2DOptionsRef<'a>(#[allow(dead_code)] ::planus::table_reader::Table<'a>);

impl<'a> DepthwiseConv2DOptionsRef<'a> {
    #[inline]
    pub fn padding(&self) -> ::planus::Result<self::Padding> {
        ::core::result::Result::Ok(
            self.0.access(0, "DepthwiseConv2DOptions", "padding")?.unwrap_or(self::Padding::Same),
        )
    }
    #[inline]
    pub fn stride_w(&self) -> ::planus::Result<i32> {
        ::core::result::Result::Ok(self.0.access(1, "DepthwiseConv2DOptions", "stride_w")?.unwrap_or(0))
    }
    #[inline]
    pub fn stride_h(&self) -> ::planus::Result<i32> {
        ::core::result::Result::Ok(self.0.access(2, "DepthwiseConv2DOptions", "stride_h")?.unwrap_or(0))
    }
    #[inline]
    pub fn fused_activation_function(&self) -> ::planus::Result<self::ActivationFunctionType> {
        ::core::result::Result::Ok(
            self.0
                .access(4, "DepthwiseConv2DOptions", "fused_activation_function")?
                .unwrap_or(self::ActivationFunctionType::None),
        )
    }
    #[inline]
    pub fn dilation_w_factor(&self) -> ::planus::Result<i32> {
        ::core::result::Result::Ok(self.0.access(5, "DepthwiseConv2DOptions", "dilation_w_factor")?.unwrap_or(1))
    }
    #[inline]
    pub fn dilation_h_factor(&self) -> ::planus::Result<i32> {
        ::core::result::Result::Ok(self.0.access(6, "DepthwiseConv2DOptions", "dilation_h_factor")?.unwrap_or(1))
    }
}

impl<'a> ::planus::TableRead<'a> for DepthwiseConv2DOptionsRef<'a> {
    #[inline]
    fn from_buffer(
        buffer: ::planus::SliceWithStartOffset<'a>,
        offset: usize,
    ) -> ::core::result::Result<Self, ::planus::errors::ErrorKind> {
        ::core::result::Result::Ok(Self(::planus::table_reader::Table::from_buffer(buffer, offset)?))
    }
}

impl<'a> ::planus::ReadAsRoot<'a> for DepthwiseConv2DOptionsRef<'a> {
    fn read_as_root(slice: &'a [u8]) -> ::planus::Result<Self> {
        ::planus::TableRead::from_buffer(::planus::SliceWithStartOffset { buffer: slice, offset_from_start: 0 }, 0)
            .map_err(|error_kind| error_kind.with_error_location("[DepthwiseConv2DOptionsRef]", "read_as_root", 0))
    }
}

#[derive(Copy, Clone)]
pub struct DivOptionsRef<'a>(#[allow(dead_code)] ::planus::table_reader::Table<'a>);

impl<'a> DivOptionsRef<'a> {
    #[inline]
    pub fn fused_activation_function(&self) -> ::planus::Result<self::ActivationFunctionType> {
        ::core::result::Result::Ok(
            self.0.access(0, "DivOptions", "fused_activation_function")?.unwrap_or(self::ActivationFunctionType::None),
        )
    }
}

impl<'a> ::planus::TableRead<'a> for DivOptionsRef<'a> {
    #[inline]
    fn from_buffer(
        buffer: ::planus::SliceWithStartOffset<'a>,
        offset: usize,
    ) -> ::core::result::Result<Self, ::planus::errors::ErrorKind> {
        ::core::result::Result::Ok(Self(::planus::table_reader::Table::from_buffer(buffer, offset)?))
    }
}

impl<'a> ::planus::ReadAsRoot<'a> for DivOptionsRef<'a> {
    fn read_as_root(slice: &'a [u8]) -> ::planus::Result<Self> {
        ::planus::TableRead::from_buffer(::planus::SliceWithStartOffset { buffer: slice, offset_from_start: 0 }, 0)
            .map_err(|error_kind| error_kind.with_error_location("[DivOptionsRef]", "read_as_root", 0))
    }
}

#[derive(Copy, Clone)]
pub struct FullyConnectedOptionsRef<'a>(#[allow(dead_code)] ::planus::table_reader::Table<'a>);

impl<'a> FullyConnectedOptionsRef<'a> {
    #[inline]
    pub fn fused_activation_function(&self) -> ::planus::Result<self::ActivationFunctionType> {
        ::core::result::Result::Ok(
            self.0
                .access(0, "FullyConnectedOptions", "fused_activation_function")?
                .unwrap_or(self::ActivationFunctionType::None),
        )
    }
    #[inline]
    pub fn weights_format(&self) -> ::planus::Result<self::FullyConnectedOptionsWeightsFormat> {
        ::core::result::Result::Ok(
            self.0
                .access(1, "FullyConnectedOptions", "weights_format")?
                .unwrap_or(self::FullyConnectedOptionsWeightsFormat::Default),
        )
    }
    #[inline]
    pub fn keep_num_dims(&self) -> ::planus::Result<bool> {
        ::core::result::Result::Ok(self.0.access(2, "FullyConnectedOptions", "keep_num_dims")?.unwrap_or(false))
    }
    #[inline]
    pub fn quantized_bias_type(&self) -> ::planus::Result<i8> {
        ::core::result::Result::Ok(self.0.access(4, "FullyConnectedOptions", "quantized_bias_type")?.unwrap_or(0))
    }
}

impl<'a> ::planus::TableRead<'a> for FullyConnectedOptionsRef<'a> {
    #[inline]
    fn from_buffer(
        buffer: ::planus::SliceWithStartOffset<'a>,
        offset: usize,
    ) -> ::core::result::Result<Self, ::planus::errors::ErrorKind> {
        ::core::result::Result::Ok(Self(::planus::table_reader::Table::from_buffer(buffer, offset)?))
    }
}

impl<'a> ::planus::ReadAsRoot<'a> for FullyConnectedOptionsRef<'a> {
    fn read_as_root(slice: &'a [u8]) -> ::planus::Result<Self> {
        ::planus::TableRead::from_buffer(::planus::SliceWithStartOffset { buffer: slice, offset_from_start: 0 }, 0)
            .map_err(|error_kind| error_kind.with_error_location("[FullyConnectedOptionsRef]", "read_as_root", 0))
    }
}

#[derive(Copy, Clone)]
pub struct GatherOptionsRef<'a>(#[allow(dead_code)] ::planus::table_reader::Table<'a>);

impl<'a> GatherOptionsRef<'a> {
    #[inline]
    pub fn axis(&self) -> ::planus::Result<i32> {
        ::core::result::Result::Ok(self.0.access(0, "GatherOptions", "axis")?.unwrap_or(0))
    }
    #[inline]
    pub fn batch_dims(&self) -> ::planus::Result<i32> {
        ::core::result::Result::Ok(self.0.access(1, "GatherOptions", "batch_dims")?.unwrap_or(0))
    }
}

impl<'a> ::planus::TableRead<'a> for GatherOptionsRef<'a> {
    #[inline]
    fn from_buffer(
        buffer: ::planus::SliceWithStartOffset<'a>,
        offset: usize,
    ) -> ::core::result::Result<Self, ::planus::errors::ErrorKind> {
        ::core::result::Result::Ok(Self(::planus::table_reader::Table::from_buffer(buffer, offset)?))
    }
}

impl<'a> ::planus::ReadAsRoot<'a> for GatherOptionsRef<'a> {
    fn read_as_root(slice: &'a [u8]) -> ::planus::Result<Self> {
        ::planus::TableRead::from_buffer(::planus::SliceWithStartOffset { buffer: slice, offset_from_start: 0 }, 0)
            .map_err(|error_kind| error_kind.with_error_location("[GatherOptionsRef]", "read_as_root", 0))
    }
}

#[derive(Copy, Clone)]
pub struct GeluOptionsRef<'a>(#[allow(dead_code)] ::planus::table_reader::Table<'a>);

impl<'a> GeluOptionsRef<'a> {
    #[inline]
    pub fn approximate(&self) -> ::planus::Result<bool> {
        ::core::result::Result::Ok(self.0.access(0, "GeluOptions", "approximate")?.unwrap_or(false))
    }
}

impl<'a> ::planus::TableRead<'a> for GeluOptionsRef<'a> {
    #[inline]
    fn from_buffer(
        buffer: ::planus::SliceWithStartOffset<'a>,
        offset: usize,
    ) -> ::core::result::Result<Self, ::planus::errors::ErrorKind> {
        ::core::result::Result::Ok(Self(::planus::table_reader::Table::from_buffer(buffer, offset)?))
    }
}

impl<'a> ::planus::ReadAsRoot<'a> for GeluOptionsRef<'a> {
    fn read_as_root(slice: &'a [u8]) -> ::planus::Result<Self> {
        ::planus::TableRead::from_buffer(::planus::SliceWithStartOffset { buffer: slice, offset_from_start: 0 }, 0)
            .map_err(|error_kind| error_kind.with_error_location("[GeluOptionsRef]", "read_as_root", 0))
    }
}

#[derive(Copy, Clone)]
pub struct IfOptionsRef<'a>(#[allow(dead_code)] ::planus::table_reader::Table<'a>);

impl<'a> IfOptionsRef<'a> {
    #[inline]
    pub fn then_subgraph_index(&self) -> ::planus::Result<i32> {
        ::core::result::Result::Ok(self.0.access(0, "IfOptions", "then_subgraph_index")?.unwrap_or(0))
    }
    #[inline]
    pub fn else_subgraph_index(&self) -> ::planus::Result<i32> {
        ::core::result::Result::Ok(self.0.access(1, "IfOptions", "else_subgraph_index")?.unwrap_or(0))
    }
}

impl<'a> ::planus::TableRead<'a> for IfOptionsRef<'a> {
    #[inline]
    fn from_buffer(
        buffer: ::planus::SliceWithStartOffset<'a>,
        offset: usize,
    ) -> ::core::result::Result<Self, ::planus::errors::ErrorKind> {
        ::core::result::Result::Ok(Self(::planus::table_reader::Table::from_buffer(buffer, offset)?))
    }
}

impl<'a> ::planus::ReadAsRoot<'a> for IfOptionsRef<'a> {
    fn read_as_root(slice: &'a [u8]) -> ::planus::Result<Self> {
        ::planus::TableRead::from_buffer(::planus::SliceWithStartOffset { buffer: slice, offset_from_start: 0 }, 0)
            .map_err(|error_kind| error_kind.with_error_location("[IfOptionsRef]", "read_as_root", 0))
    }
}

#[derive(Copy, Clone)]
pub struct L2NormOptionsRef<'a>(#[allow(dead_code)] ::planus::table_reader::Table<'a>);

impl<'a> L2NormOptionsRef<'a> {
    #[inline]
    pub fn fused_activation_function(&self) -> ::planus::Result<self::ActivationFunctionType> {
        ::core::result::Result::Ok(
            self.0
                .access(0, "L2NormOptions", "fused_activation_function")?
                .unwrap_or(self::ActivationFunctionType::None),
        )
    }
}

impl<'a> ::planus::TableRead<'a> for L2NormOptionsRef<'a> {
    #[inline]
    fn from_buffer(
        buffer: ::planus::SliceWithStartOffset<'a>,
        offset: usize,
    ) -> ::core::result::Result<Self, ::planus::errors::ErrorKind> {
        ::core::result::Result::Ok(Self(::planus::table_reader::Table::from_buffer(buffer, offset)?))
    }
}

impl<'a> ::planus::ReadAsRoot<'a> for L2NormOptionsRef<'a> {
    fn read_as_root(slice: &'a [u8]) -> ::planus::Result<Self> {
        ::planus::TableRead::from_buffer(::planus::SliceWithStartOffset { buffer: slice, offset_from_start: 0 }, 0)
            .map_err(|error_kind| error_kind.with_error_location("[L2NormOptionsRef]", "read_as_root", 0))
    }
}

#[derive(Copy, Clone)]
pub struct LeakyReluOptionsRef<'a>(#[allow(dead_code)] ::planus::table_reader::Table<'a>);

impl<'a> LeakyReluOptionsRef<'a> {
    #[inline]
    pub fn alpha(&self) -> ::planus::Result<f32> {
        ::core::result::Result::Ok(self.0.access(0, "LeakyReluOptions", "alpha")?.unwrap_or(0.0))
    }
}

impl<'a> ::planus::TableRead<'a> for LeakyReluOptionsRef<'a> {
    #[inline]
    fn from_buffer(
        buffer: ::planus::SliceWithStartOffset<'a>,
        offset: usize,
    ) -> ::core::result::Result<Self, ::planus::errors::ErrorKind> {
        ::core::result::Result::Ok(Self(::planus::table_reader::Table::from_buffer(buffer, offset)?))
    }
}

impl<'a> ::planus::ReadAsRoot<'a> for LeakyReluOptionsRef<'a> {
    fn read_as_root(slice: &'a [u8]) -> ::planus::Result<Self> {
        ::planus::TableRead::from_buffer(::planus::SliceWithStartOffset { buffer: slice, offset_from_start: 0 }, 0)
            .map_err(|error_kind| error_kind.with_error_location("[LeakyReluOptionsRef]", "read_as_root", 0))
    }
}

#[derive(Copy, Clone)]
pub struct LocalResponseNormalizationOptionsRef<'a>(#[allow(dead_code)] ::planus::table_reader::Table<'a>);

impl<'a> LocalResponseNormalizationOptionsRef<'a> {
    #[inline]
    pub fn radius(&self) -> ::planus::Result<i32> {
        ::core::result::Result::Ok(self.0.access(0, "LocalResponseNormalizationOptions", "radius")?.unwrap_or(0))
    }
    #[inline]
    pub fn bias(&self) -> ::planus::Result<f32> {
        ::core::result::Result::Ok(self.0.access(1, "LocalResponseNormalizationOptions", "bias")?.unwrap_or(0.0))
    }
    #[inline]
    pub fn alpha(&self) -> ::planus::Result<f32> {
        ::core::result::Result::Ok(self.0.access(2, "LocalResponseNormalizationOptions", "alpha")?.unwrap_or(0.0))
    }
    #[inline]
    pub fn beta(&self) -> ::planus::Result<f32> {
        ::core::result::Result::Ok(self.0.access(3, "LocalResponseNormalizationOptions", "beta")?.unwrap_or(0.0))
    }
}

impl<'a> ::planus::TableRead<'a> for LocalResponseNormalizationOptionsRef<'a> {
    #[inline]
    fn from_buffer(
        buffer: ::planus::SliceWithStartOffset<'a>,
        offset: usize,
    ) -> ::core::result::Result<Self, ::planus::errors::ErrorKind> {
        ::core::result::Result::Ok(Self(::planus::table_reader::Table::from_buffer(buffer, offset)?))
    }
}

impl<'a> ::planus::ReadAsRoot<'a> for LocalResponseNormalizationOptionsRef<'a> {
    fn read_as_root(slice: &'a [u8]) -> ::planus::Result<Self> {
        ::planus::TableRead::from_buffer(::planus::SliceWithStartOffset { buffer: slice, offset_from_start: 0 }, 0)
            .map_err(|error_kind| {
                error_kind.with_error_location("[LocalResponseNormalizationOptionsRef]", "read_as_root", 0)
            })
    }
}

#[derive(Copy, Clone)]
pub struct LstmOptionsRef<'a>(#[allow(dead_code)] ::planus::table_reader::Table<'a>);

impl<'a> LstmOptionsRef<'a> {
    #[inline]
    pub fn fused_activation_function(&self) -> ::planus::Result<self::ActivationFunctionType> {
        ::core::result::Result::Ok(
            self.0.access(0, "LstmOptions", "fused_activation_function")?.unwrap_or(self::ActivationFunctionType::None),
        )
    }
    #[inline]
    pub fn cell_clip(&self) -> ::planus::Result<f32> {
        ::core::result::Result::Ok(self.0.access(1, "LstmOptions", "cell_clip")?.unwrap_or(0.0))
    }
    #[inline]
    pub fn proj_clip(&self) -> ::planus::Result<f32> {
        ::core::result::Result::Ok(self.0.access(2, "LstmOptions", "proj_clip")?.unwrap_or(0.0))
    }
    #[inline]
    pub fn kernel_type(&self) -> ::planus::Result<self::LstmKernelType> {
        ::core::result::Result::Ok(
            self.0.access(3, "LstmOptions", "kernel_type")?.unwrap_or(self::LstmKernelType::Full),
        )
    }
}

impl<'a> ::planus::TableRead<'a> for LstmOptionsRef<'a> {
    #[inline]
    fn from_buffer(
        buffer: ::planus::SliceWithStartOffset<'a>,
        offset: usize,
    ) -> ::core::result::Result<Self, ::planus::errors::ErrorKind> {
        ::core::result::Result::Ok(Self(::planus::table_reader::Table::from_buffer(buffer, offset)?))
    }
}

impl<'a> ::planus::ReadAsRoot<'a> for LstmOptionsRef<'a> {
    fn read_as_root(slice: &'a [u8]) -> ::planus::Result<Self> {
        ::planus::TableRead::from_buffer(::planus::SliceWithStartOffset { buffer: slice, offset_from_start: 0 }, 0)
            .map_err(|error_kind| error_kind.with_error_location("[LstmOptionsRef]", "read_as_root", 0))
    }
}

#[derive(Copy, Clone)]
pub struct MirrorPadOptionsRef<'a>(#[allow(dead_code)] ::planus::table_reader::Table<'a>);

impl<'a> MirrorPadOptionsRef<'a> {
    #[inline]
    pub fn mode(&self) -> ::planus::Result<self::MirrorPadMode> {
        ::core::result::Result::Ok(
            self.0.access(0, "MirrorPadOptions", "mode")?.unwrap_or(self::MirrorPadMode::Reflect),
        )
    }
}

impl<'a> ::planus::TableRead<'a> for MirrorPadOptionsRef<'a> {
    #[inline]
    fn from_buffer(
        buffer: ::planus::SliceWithStartOffset<'a>,
        offset: usize,
    ) -> ::core::result::Result<Self, ::planus::errors::ErrorKind> {
        ::core::result::Result::Ok(Self(::planus::table_reader::Table::from_buffer(buffer, offset)?))
    }
}

impl<'a> ::planus::ReadAsRoot<'a> for MirrorPadOptionsRef<'a> {
    fn read_as_root(slice: &'a [u8]) -> ::planus::Result<Self> {
        ::planus::TableRead::from_buffer(::planus::SliceWithStartOffset { buffer: slice, offset_from_start: 0 }, 0)
            .map_err(|error_kind| error_kind.with_error_location("[MirrorPadOptionsRef]", "read_as_root", 0))
    }
}

#[derive(Copy, Clone)]
pub struct MulOptionsRef<'a>(#[allow(dead_code)] ::planus::table_reader::Table<'a>);

impl<'a> MulOptionsRef<'a> {
    #[inline]
    pub fn fused_activation_function(&self) -> ::planus::Result<self::ActivationFunctionType> {
        ::core::result::Result::Ok(
            self.0.access(0, "MulOptions", "fused_activation_function")?.unwrap_or(self::ActivationFunctionType::None),
        )
    }
}

impl<'a> ::planus::TableRead<'a> for MulOptionsRef<'a> {
    #[inline]
    fn from_buffer(
        buffer: ::planus::SliceWithStartOffset<'a>,
        offset: usize,
    ) -> ::core::result::Result<Self, ::planus::errors::ErrorKind> {
        ::core::result::Result::Ok(Self(::planus::table_reader::Table::from_buffer(buffer, offset)?))
    }
}

impl<'a> ::planus::ReadAsRoot<'a> for MulOptionsRef<'a> {
    fn read_as_root(slice: &'a [u8]) -> ::planus::Result<Self> {
        ::planus::TableRead::from_buffer(::planus::SliceWithStartOffset { buffer: slice, offset_from_start: 0 }, 0)
            .map_err(|error_kind| error_kind.with_error_location("[MulOptionsRef]", "read_as_root", 0))
    }
}

#[derive(Copy, Clone)]
pub struct OneHotOptionsRef<'a>(#[allow(dead_code)] ::planus::table_reader::Table<'a>);

impl<'a> OneHotOptionsRef<'a> {
    #[inline]
    pub fn axis(&self) -> ::planus::Result<i32> {
        ::core::result::Result::Ok(self.0.access(0, "OneHotOptions", "axis")?.unwrap_or(0))
    }
}

impl<'a> ::planus::TableRead<'a> for OneHotOptionsRef<'a> {
    #[inline]
    fn from_buffer(
        buffer: ::planus::SliceWithStartOffset<'a>,
        offset: usize,
    ) -> ::core::result::Result<Self, ::planus::errors::ErrorKind> {
        ::core::result::Result::Ok(Self(::planus::table_reader::Table::from_buffer(buffer, offset)?))
    }
}

impl<'a> ::planus::ReadAsRoot<'a> for OneHotOptionsRef<'a> {
    fn read_as_root(slice: &'a [u8]) -> ::planus::Result<Self> {
        ::planus::TableRead::from_buffer(::planus::SliceWithStartOffset { buffer: slice, offset_from_start: 0 }, 0)
            .map_err(|error_kind| error_kind.with_error_location("[OneHotOptionsRef]", "read_as_root", 0))
    }
}

#[derive(Copy, Clone)]
pub struct PackOptionsRef<'a>(#[allow(dead_code)] ::planus::table_reader::Table<'a>);

impl<'a> PackOptionsRef<'a> {
    #[inline]
    pub fn axis(&self) -> ::planus::Result<i32> {
        ::core::result::Result::Ok(self.0.access(1, "PackOptions", "axis")?.unwrap_or(0))
    }
}

impl<'a> ::planus::TableRead<'a> for PackOptionsRef<'a> {
    #[inline]
    fn from_buffer(
        buffer: ::planus::SliceWithStartOffset<'a>,
        offset: usize,
    ) -> ::core::result::Result<Self, ::planus::errors::ErrorKind> {
        ::core::result::Result::Ok(Self(::planus::table_reader::Table::from_buffer(buffer, offset)?))
    }
}

impl<'a> ::planus::ReadAsRoot<'a> for PackOptionsRef<'a> {
    fn read_as_root(slice: &'a [u8]) -> ::planus::Result<Self> {
        ::planus::TableRead::from_buffer(::planus::SliceWithStartOffset { buffer: slice, offset_from_start: 0 }, 0)
            .map_err(|error_kind| error_kind.with_error_location("[PackOptionsRef]", "read_as_root", 0))
    }
}

#[derive(Copy, Clone)]
pub struct Pool2DOptionsRef<'a>(#[allow(dead_code)] ::planus::table_reader::Table<'a>);

impl<'a> Pool2DOptionsRef<'a> {
    #[inline]
    pub fn padding(&self) -> ::planus::Result<self::Padding> {
        ::core::result::Result::Ok(self.0.access(0, "Pool2DOptions", "padding")?.unwrap_or(self::Padding::Same))
    }
    #[inline]
    pub fn stride_w(&self) -> ::planus::Result<i32> {
        ::core::result::Result::Ok(self.0.access(1, "Pool2DOptions", "stride_w")?.unwrap_or(0))
    }
    #[inline]
    pub fn stride_h(&self) -> ::planus::Result<i32> {
        ::core::result::Result::Ok(self.0.access(2, "Pool2DOptions", "stride_h")?.unwrap_or(0))
    }
    #[inline]
    pub fn filter_width(&self) -> ::planus::Result<i32> {
        ::core::result::Result::Ok(self.0.access(3, "Pool2DOptions", "filter_width")?.unwrap_or(0))
    }
    #[inline]
    pub fn filter_height(&self) -> ::planus::Result<i32> {
        ::core::result::Result::Ok(self.0.access(4, "Pool2DOptions", "filter_height")?.unwrap_or(0))
    }
    #[inline]
    pub fn fused_activation_function(&self) -> ::planus::Result<self::ActivationFunctionType> {
        ::core::result::Result::Ok(
            self.0
                .access(5, "Pool2DOptions", "fused_activation_function")?
                .unwrap_or(self::ActivationFunctionType::None),
        )
    }
}

impl<'a> ::planus::TableRead<'a> for Pool2DOptionsRef<'a> {
    #[inline]
    fn from_buffer(
        buffer: ::planus::SliceWithStartOffset<'a>,
        offset: usize,
    ) -> ::core::result::Result<Self, ::planus::errors::ErrorKind> {
        ::core::result::Result::Ok(Self(::planus::table_reader::Table::from_buffer(buffer, offset)?))
    }
}

impl<'a> ::planus::ReadAsRoot<'a> for Pool2DOptionsRef<'a> {
    fn read_as_root(slice: &'a [u8]) -> ::planus::Result<Self> {
        ::planus::TableRead::from_buffer(::planus::SliceWithStartOffset { buffer: slice, offset_from_start: 0 }, 0)
            .map_err(|error_kind| error_kind.with_error_location("[Pool2DOptionsRef]", "read_as_root", 0))
    }
}

#[derive(Copy, Clone)]
pub struct ReducerOptionsRef<'a>(#[allow(dead_code)] ::planus::table_reader::Table<'a>);

impl<'a> ReducerOptionsRef<'a> {
    #[inline]
    pub fn keep_dims(&self) -> ::planus::Result<bool> {
        ::core::result::Result::Ok(self.0.access(0, "ReducerOptions", "keep_dims")?.unwrap_or(false))
    }
}

impl<'a> ::planus::TableRead<'a> for ReducerOptionsRef<'a> {
    #[inline]
    fn from_buffer(
        buffer: ::planus::SliceWithStartOffset<'a>,
        offset: usize,
    ) -> ::core::result::Result<Self, ::planus::errors::ErrorKind> {
        ::core::result::Result::Ok(Self(::planus::table_reader::Table::from_buffer(buffer, offset)?))
    }
}

impl<'a> ::planus::ReadAsRoot<'a> for ReducerOptionsRef<'a> {
    fn read_as_root(slice: &'a [u8]) -> ::planus::Result<Self> {
        ::planus::TableRead::from_buffer(::planus::SliceWithStartOffset { buffer: slice, offset_from_start: 0 }, 0)
            .map_err(|error_kind| error_kind.with_error_location("[ReducerOptionsRef]", "read_as_root", 0))
    }
}

#[derive(Copy, Clone)]
pub struct ReshapeOptionsRef<'a>(#[allow(dead_code)] ::planus::table_reader::Table<'a>);

impl<'a> ReshapeOptionsRef<'a> {
    #[inline]
    pub fn new_shape(&self) -> ::planus::Result<::core::option::Option<::planus::Vector<'a, i32>>> {
        self.0.access(0, "ReshapeOptions", "new_shape")
    }
}

impl<'a> ::planus::TableRead<'a> for ReshapeOptionsRef<'a> {
    #[inline]
    fn from_buffer(
        buffer: ::planus::SliceWithStartOffset<'a>,
        offset: usize,
    ) -> ::core::result::Result<Self, ::planus::errors::ErrorKind> {
        ::core::result::Result::Ok(Self(::planus::table_reader::Table::from_buffer(buffer, offset)?))
    }
}

impl<'a> ::planus::ReadAsRoot<'a> for ReshapeOptionsRef<'a> {
    fn read_as_root(slice: &'a [u8]) -> ::planus::Result<Self> {
        ::planus::TableRead::from_buffer(::planus::SliceWithStartOffset { buffer: slice, offset_from_start: 0 }, 0)
            .map_err(|error_kind| error_kind.with_error_location("[ReshapeOptionsRef]", "read_as_root", 0))
    }
}

#[derive(Copy, Clone)]
pub struct ResizeBilinearOptionsRef<'a>(#[allow(dead_code)] ::planus::table_reader::Table<'a>);

impl<'a> ResizeBilinearOptionsRef<'a> {
    #[inline]
    pub fn align_corners(&self) -> ::planus::Result<bool> {
        ::core::result::Result::Ok(self.0.access(2, "ResizeBilinearOptions", "align_corners")?.unwrap_or(false))
    }
    #[inline]
    pub fn half_pixel_centers(&self) -> ::planus::Result<bool> {
        ::core::result::Result::Ok(self.0.access(3, "ResizeBilinearOptions", "half_pixel_centers")?.unwrap_or(false))
    }
}

impl<'a> ::planus::TableRead<'a> for ResizeBilinearOptionsRef<'a> {
    #[inline]
    fn from_buffer(
        buffer: ::planus::SliceWithStartOffset<'a>,
        offset: usize,
    ) -> ::core::result::Result<Self, ::planus::errors::ErrorKind> {
        ::core::result::Result::Ok(Self(::planus::table_reader::Table::from_buffer(buffer, offset)?))
    }
}

impl<'a> ::planus::ReadAsRoot<'a> for ResizeBilinearOptionsRef<'a> {
    fn read_as_root(slice: &'a [u8]) -> ::planus::Result<Self> {
        ::planus::TableRead::from_buffer(::planus::SliceWithStartOffset { buffer: slice, offset_from_start: 0 }, 0)
            .map_err(|error_kind| error_kind.with_error_location("[ResizeBilinearOptionsRef]", "read_as_root", 0))
    }
}

#[derive(Copy, Clone)]
pub struct ResizeNearestNeighborOptionsRef<'a>(#[allow(dead_code)] ::planus::table_reader::Table<'a>);

impl<'a> ResizeNearestNeighborOptionsRef<'a> {
    #[inline]
    pub fn align_corners(&self) -> ::planus::Result<bool> {
        ::core::result::Result::Ok(self.0.access(0, "ResizeNearestNeighborOptions", "align_corners")?.unwrap_or(false))
    }
    #[inline]
    pub fn half_pixel_centers(&self) -> ::planus::Result<bool> {
        ::core::result::Result::Ok(
            self.0.access(1, "ResizeNearestNeighborOptions", "half_pixel_centers")?.unwrap_or(false),
        )
    }
}

impl<'a> ::planus::TableRead<'a> for ResizeNearestNeighborOptionsRef<'a> {
    #[inline]
    fn from_buffer(
        buffer: ::planus::SliceWithStartOffset<'a>,
        offset: usize,
    ) -> ::core::result::Result<Self, ::planus::errors::ErrorKind> {
        ::core::result::Result::Ok(Self(::planus::table_reader::Table::from_buffer(buffer, offset)?))
    }
}

impl<'a> ::planus::ReadAsRoot<'a> for ResizeNearestNeighborOptionsRef<'a> {
    fn read_as_root(slice: &'a [u8]) -> ::planus::Result<Self> {
        ::planus::TableRead::from_buffer(::planus::SliceWithStartOffset { buffer: slice, offset_from_start: 0 }, 0)
            .map_err(|error_kind| {
                error_kind.with_error_location("[ResizeNearestNeighborOptionsRef]", "read_as_root", 0)
            })
    }
}

#[derive(Copy, Clone)]
pub struct ReverseSequenceOptionsRef<'a>(#[allow(dead_code)] ::planus::table_reader::Table<'a>);

impl<'a> ReverseSequenceOptionsRef<'a> {
    #[inline]
    pub fn seq_dim(&self) -> ::planus::Result<i32> {
        ::core::result::Result::Ok(self.0.access(0, "ReverseSequenceOptions", "seq_dim")?.unwrap_or(0))
    }
    #[inline]
    pub fn batch_dim(&self) -> ::planus::Result<i32> {
        ::core::result::Result::Ok(self.0.access(1, "ReverseSequenceOptions", "batch_dim")?.unwrap_or(0))
    }
}

impl<'a> ::planus::TableRead<'a> for ReverseSequenceOptionsRef<'a> {
    #[inline]
    fn from_buffer(
        buffer: ::planus::SliceWithStartOffset<'a>,
        offset: usize,
    ) -> ::core::result::Result<Self, ::planus::errors::ErrorKind> {
        ::core::result::Result::Ok(Self(::planus::table_reader::Table::from_buffer(buffer, offset)?))
    }
}

impl<'a> ::planus::ReadAsRoot<'a> for ReverseSequenceOptionsRef<'a> {
    fn read_as_root(slice: &'a [u8]) -> ::planus::Result<Self> {
        ::planus::TableRead::from_buffer(::planus::SliceWithStartOffset { buffer: slice, offset_from_start: 0 }, 0)
            .map_err(|error_kind| error_kind.with_error_location("[ReverseSequenceOptionsRef]", "read_as_root", 0))
    }
}

#[derive(Copy, Clone)]
pub struct RnnOptionsRef<'a>(#[allow(dead_code)] ::planus::table_reader::Table<'a>);

impl<'a> RnnOptionsRef<'a> {
    #[inline]
    pub fn fused_activation_function(&self) -> ::planus::Result<self::ActivationFunctionType> {
        ::core::result::Result::Ok(
            self.0.access(0, "RnnOptions", "fused_activation_function")?.unwrap_or(self::ActivationFunctionType::None),
        )
    }
}

impl<'a> ::planus::TableRead<'a> for RnnOptionsRef<'a> {
    #[inline]
    fn from_buffer(
        buffer: ::planus::SliceWithStartOffset<'a>,
        offset: usize,
    ) -> ::core::result::Result<Self, ::planus::errors::ErrorKind> {
        ::core::result::Result::Ok(Self(::planus::table_reader::Table::from_buffer(buffer, offset)?))
    }
}

impl<'a> ::planus::ReadAsRoot<'a> for RnnOptionsRef<'a> {
    fn read_as_root(slice: &'a [u8]) -> ::planus::Result<Self> {
        ::planus::TableRead::from_buffer(::planus::SliceWithStartOffset { buffer: slice, offset_from_start: 0 }, 0)
            .map_err(|error_kind| error_kind.with_error_location("[RnnOptionsRef]", "read_as_root", 0))
    }
}

#[derive(Copy, Clone)]
pub struct SequenceRnnOptionsRef<'a>(#[allow(dead_code)] ::planus::table_reader::Table<'a>);

impl<'a> SequenceRnnOptionsRef<'a> {
    #[inline]
    pub fn time_major(&self) -> ::planus::Result<bool> {
        ::core::result::Result::Ok(self.0.access(0, "SequenceRnnOptions", "time_major")?.unwrap_or(false))
    }
    #[inline]
    pub fn fused_activation_function(&self) -> ::planus::Result<self::ActivationFunctionType> {
        ::core::result::Result::Ok(
            self.0
                .access(1, "SequenceRnnOptions", "fused_activation_function")?
                .unwrap_or(self::ActivationFunctionType::None),
        )
    }
}

impl<'a> ::planus::TableRead<'a> for SequenceRnnOptionsRef<'a> {
    #[inline]
    fn from_buffer(
        buffer: ::planus::SliceWithStartOffset<'a>,
        offset: usize,
    ) -> ::core::result::Result<Self, ::planus::errors::ErrorKind> {
        ::core::result::Result::Ok(Self(::planus::table_reader::Table::from_buffer(buffer, offset)?))
    }
}

impl<'a> ::planus::ReadAsRoot<'a> for SequenceRnnOptionsRef<'a> {
    fn read_as_root(slice: &'a [u8]) -> ::planus::Result<Self> {
        ::planus::TableRead::from_buffer(::planus::SliceWithStartOffset { buffer: slice, offset_from_start: 0 }, 0)
            .map_err(|error_kind| error_kind.with_error_location("[SequenceRnnOptionsRef]", "read_as_root", 0))
    }
}

#[derive(Copy, Clone)]
pub struct SoftmaxOptionsRef<'a>(#[allow(dead_code)] ::planus::table_reader::Table<'a>);

impl<'a> SoftmaxOptionsRef<'a> {
    #[inline]
    pub fn beta(&self) -> ::planus::Result<f32> {
        ::core::result::Result::Ok(self.0.access(0, "SoftmaxOptions", "beta")?.unwrap_or(0.0))
    }
}

impl<'a> ::planus::TableRead<'a> for SoftmaxOptionsRef<'a> {
    #[inline]
    fn from_buffer(
        buffer: ::planus::SliceWithStartOffset<'a>,
        offset: usize,
    ) -> ::core::result::Result<Self, ::planus::errors::ErrorKind> {
        ::core::result::Result::Ok(Self(::planus::table_reader::Table::from_buffer(buffer, offset)?))
    }
}

impl<'a> ::planus::ReadAsRoot<'a> for SoftmaxOptionsRef<'a> {
    fn read_as_root(slice: &'a [u8]) -> ::planus::Result<Self> {
        ::planus::TableRead::from_buffer(::planus::SliceWithStartOffset { buffer: slice, offset_from_start: 0 }, 0)
            .map_err(|error_kind| error_kind.with_error_location("[SoftmaxOptionsRef]", "read_as_root", 0))
    }
}

#[derive(Copy, Clone)]
pub struct SpaceToDepthOptionsRef<'a>(#[allow(dead_code)] ::planus::table_reader::Table<'a>);

impl<'a> SpaceToDepthOptionsRef<'a> {
    #[inline]
    pub fn block_size(&self) -> ::planus::Result<i32> {
        ::core::result::Result::Ok(self.0.access(0, "SpaceToDepthOptions", "block_size")?.unwrap_or(0))
    }
}

impl<'a> ::planus::TableRead<'a> for SpaceToDepthOptionsRef<'a> {
    #[inline]
    fn from_buffer(
        buffer: ::planus::SliceWithStartOffset<'a>,
        offset: usize,
    ) -> ::core::result::Result<Self, ::planus::errors::ErrorKind> {
        ::core::result::Result::Ok(Self(::planus::table_reader::Table::from_buffer(buffer, offset)?))
    }
}

impl<'a> ::planus::ReadAsRoot<'a> for SpaceToDepthOptionsRef<'a> {
    fn read_as_root(slice: &'a [u8]) -> ::planus::Result<Self> {
        ::planus::TableRead::from_buffer(::planus::SliceWithStartOffset { buffer: slice, offset_from_start: 0 }, 0)
            .map_err(|error_kind| error_kind.with_error_location("[SpaceToDepthOptionsRef]", "read_as_root", 0))
    }
}

#[derive(Copy, Clone)]
pub struct SqueezeOptionsRef<'a>(#[allow(dead_code)] ::planus::table_reader::Table<'a>);

impl<'a> SqueezeOptionsRef<'a> {
    #[inline]
    pub fn squeeze_dims(&self) -> ::planus::Result<::core::option::Option<::planus::Vector<'a, i32>>> {
        self.0.access(0, "SqueezeOptions", "squeeze_dims")
    }
}

impl<'a> ::planus::TableRead<'a> for SqueezeOptionsRef<'a> {
    #[inline]
    fn from_buffer(
        buffer: ::planus::SliceWithStartOffset<'a>,
        offset: usize,
    ) -> ::core::result::Result<Self, ::planus::errors::ErrorKind> {
        ::core::result::Result::Ok(Self(::planus::table_reader::Table::from_buffer(buffer, offset)?))
    }
}

impl<'a> ::planus::ReadAsRoot<'a> for SqueezeOptionsRef<'a> {
    fn read_as_root(slice: &'a [u8]) -> ::planus::Result<Self> {
        ::planus::TableRead::from_buffer(::planus::SliceWithStartOffset { buffer: slice, offset_from_start: 0 }, 0)
            .map_err(|error_kind| error_kind.with_error_location("[SqueezeOptionsRef]", "read_as_root", 0))
    }
}

#[derive(Copy, Clone)]
pub struct StridedSliceOptionsRef<'a>(#[allow(dead_code)] ::planus::table_reader::Table<'a>);

impl<'a> StridedSliceOptionsRef<'a> {
    #[inline]
    pub fn begin_mask(&self) -> ::planus::Result<i32> {
        ::core::result::Result::Ok(self.0.access(0, "StridedSliceOptions", "begin_mask")?.unwrap_or(0))
    }
    #[inline]
    pub fn end_mask(&self) -> ::planus::Result<i32> {
        ::core::result::Result::Ok(self.0.access(1, "StridedSliceOptions", "end_mask")?.unwrap_or(0))
    }
    #[inline]
    pub fn ellipsis_mask(&self) -> ::planus::Result<i32> {
        ::core::result::Result::Ok(self.0.access(2, "StridedSliceOptions", "ellipsis_mask")?.unwrap_or(0))
    }
    #[inline]
    pub fn new_axis_mask(&self) -> ::planus::Result<i32> {
        ::core::result::Result::Ok(self.0.access(3, "StridedSliceOptions", "new_axis_mask")?.unwrap_or(0))
    }
    #[inline]
    pub fn shrink_axis_mask(&self) -> ::planus::Result<i32> {
        ::core::result::Result::Ok(self.0.access(4, "StridedSliceOptions", "shrink_axis_mask")?.unwrap_or(0))
    }
    #[inline]
    pub fn offset(&self) -> ::planus::Result<bool> {
        ::core::result::Result::Ok(self.0.access(5, "StridedSliceOptions", "offset")?.unwrap_or(false))
    }
}

impl<'a> ::planus::TableRead<'a> for StridedSliceOptionsRef<'a> {
    #[inline]
    fn from_buffer(
        buffer: ::planus::SliceWithStartOffset<'a>,
        offset: usize,
    ) -> ::core::result::Result<Self, ::planus::errors::ErrorKind> {
        ::core::result::Result::Ok(Self(::planus::table_reader::Table::from_buffer(buffer, offset)?))
    }
}

impl<'a> ::planus::ReadAsRoot<'a> for StridedSliceOptionsRef<'a> {
    fn read_as_root(slice: &'a [u8]) -> ::planus::Result<Self> {
        ::planus::TableRead::from_buffer(::planus::SliceWithStartOffset { buffer: slice, offset_from_start: 0 }, 0)
            .map_err(|error_kind| error_kind.with_error_location("[StridedSliceOptionsRef]", "read_as_root", 0))
    }
}

#[derive(Copy, Clone)]
pub struct SubOptionsRef<'a>(#[allow(dead_code)] ::planus::table_reader::Table<'a>);

impl<'a> SubOptionsRef<'a> {
    #[inline]
    pub fn fused_activation_function(&self) -> ::planus::Result<self::ActivationFunctionType> {
        ::core::result::Result::Ok(
            self.0.access(0, "SubOptions", "fused_activation_function")?.unwrap_or(self::ActivationFunctionType::None),
        )
    }
    #[inline]
    pub fn pot_scale_int16(&self) -> ::planus::Result<bool> {
        ::core::result::Result::Ok(self.0.access(1, "SubOptions", "pot_scale_int16")?.unwrap_or(true))
    }
}

impl<'a> ::planus::TableRead<'a> for SubOptionsRef<'a> {
    #[inline]
    fn from_buffer(
        buffer: ::planus::SliceWithStartOffset<'a>,
        offset: usize,
    ) -> ::core::result::Result<Self, ::planus::errors::ErrorKind> {
        ::core::result::Result::Ok(Self(::planus::table_reader::Table::from_buffer(buffer, offset)?))
    }
}

impl<'a> ::planus::ReadAsRoot<'a> for SubOptionsRef<'a> {
    fn read_as_root(slice: &'a [u8]) -> ::planus::Result<Self> {
        ::planus::TableRead::from_buffer(::planus::SliceWithStartOffset { buffer: slice, offset_from_start: 0 }, 0)
            .map_err(|error_kind| error_kind.with_error_location("[SubOptionsRef]", "read_as_root", 0))
    }
}

#[derive(Copy, Clone)]
pub struct SvdfOptionsRef<'a>(#[allow(dead_code)] ::planus::table_reader::Table<'a>);

impl<'a> SvdfOptionsRef<'a> {
    #[inline]
    pub fn rank(&self) -> ::planus::Result<i32> {
        ::core::result::Result::Ok(self.0.access(0, "SvdfOptions", "rank")?.unwrap_or(0))
    }
    #[inline]
    pub fn fused_activation_function(&self) -> ::planus::Result<self::ActivationFunctionType> {
        ::core::result::Result::Ok(
            self.0.access(1, "SvdfOptions", "fused_activation_function")?.unwrap_or(self::ActivationFunctionType::None),
        )
    }
}

impl<'a> ::planus::TableRead<'a> for SvdfOptionsRef<'a> {
    #[inline]
    fn from_buffer(
        buffer: ::planus::SliceWithStartOffset<'a>,
        offset: usize,
    ) -> ::core::result::Result<Self, ::planus::errors::ErrorKind> {
        ::core::result::Result::Ok(Self(::planus::table_reader::Table::from_buffer(buffer, offset)?))
    }
}

impl<'a> ::planus::ReadAsRoot<'a> for SvdfOptionsRef<'a> {
    fn read_as_root(slice: &'a [u8]) -> ::planus::Result<Self> {
        ::planus::TableRead::from_buffer(::planus::SliceWithStartOffset { buffer: slice, offset_from_start: 0 }, 0)
            .map_err(|error_kind| error_kind.with_error_location("[SvdfOptionsRef]", "read_as_root", 0))
    }
}

#[derive(Copy, Clone)]
pub struct TransposeConvOptionsRef<'a>(#[allow(dead_code)] ::planus::table_reader::Table<'a>);

impl<'a> TransposeConvOptionsRef<'a> {
    #[inline]
    pub fn padding(&self) -> ::planus::Result<self::Padding> {
        ::core::result::Result::Ok(self.0.access(0, "TransposeConvOptions", "padding")?.unwrap_or(self::Padding::Same))
    }
    #[inline]
    pub fn stride_w(&self) -> ::planus::Result<i32> {
        ::core::result::Result::Ok(self.0.access(1, "TransposeConvOptions", "stride_w")?.unwrap_or(0))
    }
    #[inline]
    pub fn stride_h(&self) -> ::planus::Result<i32> {
        ::core::result::Result::Ok(self.0.access(2, "TransposeConvOptions", "stride_h")?.unwrap_or(0))
    }
    #[inline]
    pub fn fused_activation_function(&self) -> ::planus::Result<self::ActivationFunctionType> {
        ::core::result::Result::Ok(
            self.0
                .access(3, "TransposeConvOptions", "fused_activation_function")?
                .unwrap_or(self::ActivationFunctionType::None),
        )
    }
    #[inline]
    pub fn quantized_bias_type(&self) -> ::planus::Result<i8> {
        ::core::result::Result::Ok(self.0.access(4, "TransposeConvOptions", "quantized_bias_type")?.unwrap_or(0))
    }
}

impl<'a> ::planus::TableRead<'a> for TransposeConvOptionsRef<'a> {
    #[inline]
    fn from_buffer(
        buffer: ::planus::SliceWithStartOffset<'a>,
        offset: usize,
    ) -> ::core::result::Result<Self, ::planus::errors::ErrorKind> {
        ::core::result::Result::Ok(Self(::planus::table_reader::Table::from_buffer(buffer, offset)?))
    }
}

impl<'a> ::planus::ReadAsRoot<'a> for TransposeConvOptionsRef<'a> {
    fn read_as_root(slice: &'a [u8]) -> ::planus::Result<Self> {
        ::planus::TableRead::from_buffer(::planus::SliceWithStartOffset { buffer: slice, offset_from_start: 0 }, 0)
            .map_err(|error_kind| error_kind.with_error_location("[TransposeConvOptionsRef]", "read_as_root", 0))
    }
}

#[derive(Copy, Clone)]
pub struct UnidirectionalSequenceLstmOptionsRef<'a>(#[allow(dead_code)] ::planus::table_reader::Table<'a>);

impl<'a> UnidirectionalSequenceLstmOptionsRef<'a> {
    #[inline]
    pub fn fused_activation_function(&self) -> ::planus::Result<self::ActivationFunctionType> {
        ::core::result::Result::Ok(
            self.0
                .access(0, "UnidirectionalSequenceLstmOptions", "fused_activation_function")?
                .unwrap_or(self::ActivationFunctionType::None),
        )
    }
    #[inline]
    pub fn cell_clip(&self) -> ::planus::Result<f32> {
        ::core::result::Result::Ok(self.0.access(1, "UnidirectionalSequenceLstmOptions", "cell_clip")?.unwrap_or(0.0))
    }
    #[inline]
    pub fn proj_clip(&self) -> ::planus::Result<f32> {
        ::core::result::Result::Ok(self.0.access(2, "UnidirectionalSequenceLstmOptions", "proj_clip")?.unwrap_or(0.0))
    }
    #[inline]
    pub fn time_major(&self) -> ::planus::Result<bool> {
        ::core::result::Result::Ok(
            self.0.access(3, "UnidirectionalSequenceLstmOptions", "time_major")?.unwrap_or(false),
        )
    }
    #[inline]
    pub fn diagonal_recurrent_tensors(&self) -> ::planus::Result<bool> {
        ::core::result::Result::Ok(
            self.0.access(5, "UnidirectionalSequenceLstmOptions", "diagonal_recurrent_tensors")?.unwrap_or(false),
        )
    }
}

impl<'a> ::planus::TableRead<'a> for UnidirectionalSequenceLstmOptionsRef<'a> {
    #[inline]
    fn from_buffer(
        buffer: ::planus::SliceWithStartOffset<'a>,
        offset: usize,
    ) -> ::core::result::Result<Self, ::planus::errors::ErrorKind> {
        ::core::result::Result::Ok(Self(::planus::table_reader::Table::from_buffer(buffer, offset)?))
    }
}

impl<'a> ::planus::ReadAsRoot<'a> for UnidirectionalSequenceLstmOptionsRef<'a> {
    fn read_as_root(slice: &'a [u8]) -> ::planus::Result<Self> {
        ::planus::TableRead::from_buffer(::planus::SliceWithStartOffset { buffer: slice, offset_from_start: 0 }, 0)
            .map_err(|error_kind| {
                error_kind.with_error_location("[UnidirectionalSequenceLstmOptionsRef]", "read_as_root", 0)
            })
    }
}

#[derive(Copy, Clone)]
pub struct UnpackOptionsRef<'a>(#[allow(dead_code)] ::planus::table_reader::Table<'a>);

impl<'a> UnpackOptionsRef<'a> {
    #[inline]
    pub fn axis(&self) -> ::planus::Result<i32> {
        ::core::result::Result::Ok(self.0.access(1, "UnpackOptions", "axis")?.unwrap_or(0))
    }
}

impl<'a> ::planus::TableRead<'a> for UnpackOptionsRef<'a> {
    #[inline]
    fn from_buffer(
        buffer: ::planus::SliceWithStartOffset<'a>,
        offset: usize,
    ) -> ::core::result::Result<Self, ::planus::errors::ErrorKind> {
        ::core::result::Result::Ok(Self(::planus::table_reader::Table::from_buffer(buffer, offset)?))
    }
}

impl<'a> ::planus::ReadAsRoot<'a> for UnpackOptionsRef<'a> {
    fn read_as_root(slice: &'a [u8]) -> ::planus::Result<Self> {
        ::planus::TableRead::from_buffer(::planus::SliceWithStartOffset { buffer: slice, offset_from_start: 0 }, 0)
            .map_err(|error_kind| error_kind.with_error_location("[UnpackOptionsRef]", "read_as_root", 0))
    }
}

#[derive(Copy, Clone)]
pub struct CallOnceOptionsRef<'a>(#[allow(dead_code)] ::planus::table_reader::Table<'a>);

impl<'a> CallOnceOptionsRef<'a> {
    #[inline]
    pub fn init_subgraph_index(&self) -> ::planus::Result<i32> {
        ::core::result::Result::Ok(self.0.access(0, "CallOnceOptions", "init_subgraph_index")?.unwrap_or(0))
    }
}

impl<'a> ::planus::TableRead<'a> for CallOnceOptionsRef<'a> {
    #[inline]
    fn from_buffer(
        buffer: ::planus::SliceWithStartOffset<'a>,
        offset: usize,
    ) -> ::core::result::Result<Self, ::planus::errors::ErrorKind> {
        ::core::result::Result::Ok(Self(::planus::table_reader::Table::from_buffer(buffer, offset)?))
    }
}

impl<'a> ::planus::ReadAsRoot<'a> for CallOnceOptionsRef<'a> {
    fn read_as_root(slice: &'a [u8]) -> ::planus::Result<Self> {
        ::planus::TableRead::from_buffer(::planus::SliceWithStartOffset { buffer: slice, offset_from_start: 0 }, 0)
            .map_err(|error_kind| error_kind.with_error_location("[CallOnceOptionsRef]", "read_as_root", 0))
    }
}

#[derive(Copy, Clone)]
pub struct VarHandleOptionsRef<'a>(#[allow(dead_code)] ::planus::table_reader::Table<'a>);

impl<'a> VarHandleOptionsRef<'a> {
    #[inline]
    pub fn container(&self) -> ::planus::Result<::core::option::Option<&'a [u8]>> {
        self.0.access(0, "VarHandleOptions", "container")
    }
    #[inline]
    pub fn shared_name(&self) -> ::planus::Result<::core::option::Option<&'a [u8]>> {
        self.0.access(1, "VarHandleOptions", "shared_name")
    }
}

impl<'a> ::planus::TableRead<'a> for VarHandleOptionsRef<'a> {
    #[inline]
    fn from_buffer(
        buffer: ::planus::SliceWithStartOffset<'a>,
        offset: usize,
    ) -> ::core::result::Result<Self, ::planus::errors::ErrorKind> {
        ::core::result::Result::Ok(Self(::planus::table_reader::Table::from_buffer(buffer, offset)?))
    }
}

impl<'a> ::planus::ReadAsRoot<'a> for VarHandleOptionsRef<'a> {
    fn read_as_root(slice: &'a [u8]) -> ::planus::Result<Self> {
        ::planus::TableRead::from_buffer(::planus::SliceWithStartOffset { buffer: slice, offset_from_start: 0 }, 0)
            .map_err(|error_kind| error_kind.with_error_location("[VarHandleOptionsRef]", "read_as_root", 0))
    }
}

#[derive(Copy, Clone)]
pub struct WhileOptionsRef<'a>(#[allow(dead_code)] ::planus::table_reader::Table<'a>);

impl<'a> WhileOptionsRef<'a> {
    #[inline]
    pub fn cond_subgraph_index(&self) -> ::planus::Result<i32> {
        ::core::result::Result::Ok(self.0.access(0, "WhileOptions", "cond_subgraph_index")?.unwrap_or(0))
    }
    #[inline]
    pub fn body_subgraph_index(&self) -> ::planus::Result<i32> {
        ::core::result::Result::Ok(self.0.access(1, "WhileOptions", "body_subgraph_index")?.unwrap_or(0))
    }
}

impl<'a> ::planus::TableRead<'a> for WhileOptionsRef<'a> {
    #[inline]
    fn from_buffer(
        buffer: ::planus::SliceWithStartOffset<'a>,
        offset: usize,
    ) -> ::core::result::Result<Self, ::planus::errors::ErrorKind> {
        ::core::result::Result::Ok(Self(::planus::table_reader::Table::from_buffer(buffer, offset)?))
    }
}

impl<'a> ::planus::ReadAsRoot<'a> for WhileOptionsRef<'a> {
    fn read_as_root(slice: &'a [u8]) -> ::planus::Result<Self> {
        ::planus::TableRead::from_buffer(::planus::SliceWithStartOffset { buffer: slice, offset_from_start: 0 }, 0)
            .map_err(|error_kind| error_kind.with_error_location("[WhileOptionsRef]", "read_as_root", 0))
    }
}
